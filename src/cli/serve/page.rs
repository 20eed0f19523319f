//! The files of the page, which are built into the program.

use super::http::Response;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../workbench/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embedded![
    "additions.js",
    "alerts.js",
    "api.js",
    "base.css",
    "charts.js",
    "completion.js",
    "detail.js",
    "dom.js",
    "drafts.js",
    "editor.js",
    "effect.js",
    "event.js",
    "format.js",
    "functions.js",
    "icon.svg",
    "index.html",
    "logs.js",
    "main.js",
    "outline.js",
    "problems.js",
    "route.js",
    "screens.css",
    "sensor.js",
    "sensors.js",
    "tables.js",
];

pub fn file(path: &str) -> Response {
    let wanted = if path == "/" { "index.html" } else { path.trim_start_matches('/') };
    let Some((name, text)) = FILES.iter().find(|(name, _)| *name == wanted) else {
        return Response::text(404, "there is no such page");
    };
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html",
        Some("css") => "text/css",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript",
    };
    Response::new(200, content_type, *text)
}
