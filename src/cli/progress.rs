//! Showing how much of the input has been read.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Hidden until it is given a target.
pub(super) fn progress_bar(total_bytes: Option<u64>) -> ProgressBar {
    let template = match total_bytes {
        Some(_) => "{wide_bar} {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left",
        None => "{spinner} {bytes} read, {bytes_per_sec}",
    };
    let style = ProgressStyle::with_template(template).expect("both templates are valid");
    ProgressBar::with_draw_target(total_bytes, ProgressDrawTarget::hidden()).with_style(style)
}
