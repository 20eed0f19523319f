//! The type of device, which uap-core does not give.

const DESKTOP_SYSTEMS: &[&str] = &["Windows", "Mac OS X", "Mac OS", "Chrome OS"];
const PHONE_SYSTEMS: &[&str] =
    &["Windows Phone", "Windows Mobile", "BlackBerry OS", "Symbian OS", "KaiOS"];
const PHONE_DEVICES: &[&str] = &["iPhone", "iPod", "Generic Smartphone", "Generic Feature Phone"];
const TABLET_DEVICES: &[&str] = &["iPad", "Kindle", "Generic Tablet", "BlackBerry Playbook"];

/// Televisions and consoles, which name a desktop or phone system too.
const LIVING_ROOM: &[&str] = &["TV", "Xbox", "PlayStation", "CrKey", "BRAVIA", "; AFT", "Web0S"];

/// Desktop, Phone, Tablet, Robot or Other.
pub(super) fn device_type(text: &str, system: &str, device: &str) -> &'static str {
    let device_is = |names: &[&str]| names.iter().any(|name| device.starts_with(name));
    if device == "Spider" {
        "Robot"
    } else if LIVING_ROOM.iter().any(|word| text.contains(word)) {
        "Other"
    } else if device_is(TABLET_DEVICES) || text.contains("; Tablet;") {
        "Tablet"
    } else if device_is(PHONE_DEVICES) || PHONE_SYSTEMS.contains(&system) || text.contains("Mobi") {
        "Phone"
    } else if system == "Android" {
        // Android's browsers say "Mobile" on phones alone. Its apps say nothing either way.
        if text.contains("Safari/") { "Tablet" } else { "Other" }
    } else if DESKTOP_SYSTEMS.contains(&system) || text.contains("X11") {
        "Desktop"
    } else {
        "Other"
    }
}
