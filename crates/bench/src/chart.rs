//! The headline ratios of some reports, as an SVG chart.

use anyhow::{Context, Result, ensure};

use crate::report::Report;

/// The groups that are drawn, and their labels.
const BARS: [(&str, &str); 9] = [
    ("build", "Builds"),
    ("launch", "Launches"),
    ("memory", "Transfers and buffers"),
    ("kernels/large", "Plain kernels"),
    ("kernels/unseen/large", "Kernels kept out of tuning"),
    ("kernels/packaged", "Packaged programs' kernels"),
    ("kernels/builtin", "Math functions"),
    ("images/kernels", "Image kernels"),
    ("images/transfers", "Image transfers"),
];

const WIDTH: f64 = 640.0;
/// Where the axis starts and ends.
const LEFT: f64 = 210.0;
const RIGHT: f64 = 580.0;
const TOP: f64 = 56.0;
const PITCH: f64 = 28.0;

/// Each bar runs from 1 to a geometric mean, on a logarithmic axis: a loss is as long as the gain that it cancels.
pub fn draw(reports: &[Report]) -> Result<String> {
    let report = reports.first().context("there is no report")?;
    let baseline = report.baseline.as_ref().context("the report has no timings")?;
    let sides = |report: &Report| {
        Vec::from_iter(
            [&report.subject]
                .into_iter()
                .chain(&report.baseline)
                .map(|side| (side.platform.clone(), side.device.clone())),
        )
    };
    ensure!(
        reports.iter().all(|other| sides(other) == sides(report)),
        "the reports are of different platforms or devices"
    );
    let mean = |group| reports.iter().flat_map(|report| &report.means).find(|mean| mean.group == group);
    let bars: Vec<_> = BARS.iter().filter_map(|&(group, label)| Some((label, mean(group)?.ratio))).collect();
    ensure!(!bars.is_empty(), "the report has none of the headline rows");

    let powers = bars.iter().map(|bar| bar.1.log2());
    let (first, last) = (powers.clone().fold(0.0, f64::min).floor(), powers.fold(1.0, f64::max).ceil());
    let place = |ratio: f64| LEFT + (RIGHT - LEFT) * (ratio.log2() - first) / (last - first);
    let bottom = TOP + PITCH * bars.len() as f64;
    let height = bottom + 28.0;

    let mut parts = vec![
        format!(r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}">"##),
        format!(r##"<rect width="{WIDTH}" height="{height}" fill="#fff"/>"##),
        r##"<g font-family="sans-serif" font-size="13" fill="#222">"##.to_owned(),
        text([12.0, 22.0], "start", &format!("Speed of {} beside {}", report.subject.platform, baseline.platform)),
        text([12.0, 40.0], "start", &format!("Geometric means on {}", report.subject.device)),
    ];
    for ratio in (first as i32..=last as i32).map(|power| 2f64.powi(power)) {
        let (x, colour) = (place(ratio), if ratio == 1.0 { "#222" } else { "#ddd" });
        parts.push(format!(r#"<path d="M{x:.1} {TOP}V{bottom}" stroke="{colour}"/>"#));
        parts.push(text([x, bottom + 18.0], "middle", &format!("{ratio}×")));
    }
    for (index, &(label, ratio)) in bars.iter().enumerate() {
        let y = TOP + PITCH * (index as f64 + 0.5);
        let (start, end) = (place(ratio.min(1.0)), place(ratio.max(1.0)));
        let colour = if ratio < 1.0 { "#c2571a" } else { "#1f6fb2" };
        parts.push(format!(r#"<path d="M{start:.1} {y}H{end:.1}" stroke="{colour}" stroke-width="18"/>"#));
        parts.push(text([LEFT - 10.0, y + 4.0], "end", label));
        parts.push(text([end + 6.0, y + 4.0], "start", &format!("{ratio:.2}×")));
    }
    Ok(parts.join("\n") + "\n</g></svg>\n")
}

fn text([x, y]: [f64; 2], anchor: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!(r#"<text x="{x:.1}" y="{y}" text-anchor="{anchor}">{words}</text>"#)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_run_from_one_on_a_logarithmic_axis_and_names_stay_text() {
        let side = serde_json::json!({
            "platform": "A&B <CL>", "device": "", "driver": "", "library": "", "is_gpu": true, "takes_spirv": true,
        });
        let mean = |group, ratio| serde_json::json!({ "group": group, "ratio": ratio, "lowest": ratio, "rows": 1 });
        let means = [mean("build", 2.0), mean("launch", 0.5)];
        let report = serde_json::json!({ "subject": side, "baseline": side, "rows": [], "means": means });
        let chart = draw(&[serde_json::from_value(report).unwrap()]).unwrap();
        assert!(chart.contains("M395.0 70H580.0") && chart.contains("M210.0 98H395.0"), "{chart}");
        assert!(chart.contains("A&amp;B &lt;CL&gt;"));
    }
}
