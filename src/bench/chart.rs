//! The benchmark as an SVG bar chart.

use super::Report;

/// A time measured by another program, to be drawn beside ours.
#[derive(Clone, Debug)]
pub struct Peer {
    /// The program's name.
    pub name: String,
    /// Its time for the same network, in milliseconds.
    pub network_ms: f64,
}

impl std::str::FromStr for Peer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = text
            .rsplit_once('=')
            .and_then(|(name, time)| Some(Self { name: name.into(), network_ms: time.parse().ok()? }));
        parsed
            .filter(|peer| peer.network_ms.is_finite() && peer.network_ms > 0.0)
            .ok_or("expected NAME=MILLISECONDS".into())
    }
}

/// Bars show frames a second, on a linear scale, so that longer is faster.
pub fn svg(report: &Report, peers: &[Peer]) -> String {
    const LEFT: f64 = 96.0;
    const LONGEST: f64 = 470.0;
    const TOP: usize = 68;
    const ROW: usize = 28;

    let ours = report.variants.iter().map(|row| (row.label(), row.network_ms, "#2f6fde"));
    let mut bars: Vec<_> =
        ours.chain(peers.iter().map(|peer| (peer.name.clone(), peer.network_ms, "#9aa3af"))).collect();
    bars.sort_by(|a, b| b.1.total_cmp(&a.1));
    let fastest = bars.last().map_or(1.0, |bar| bar.1);
    let height = TOP + ROW * bars.len() + 12;
    let Report { width: columns, height: rows, scale, .. } = report;
    let (model, device) = (escape(&report.model), escape(&report.device));

    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" font-family="sans-serif" font-size="14" fill="#1f2430">
<rect width="760" height="{height}" rx="8" fill="#fff"/>
<text x="20" y="30" font-size="17" font-weight="bold">Frames a second through the network</text>
<text x="20" y="50" fill="#5b6472">{model} ×{scale}, {columns}×{rows} input, {device}</text>
"##
    );
    for (index, &(ref name, ms, colour)) in bars.iter().enumerate() {
        let (top, length) = (TOP + ROW * index, (LONGEST * fastest / ms).max(1.0));
        let (baseline, name, rate) = (top + 15, escape(name), 1e3 / ms);
        let (before, after) = (LEFT - 10.0, LEFT + length + 8.0);
        svg += &format!(
            r#"<text x="{before}" y="{baseline}" text-anchor="end">{name}</text>
<rect x="{LEFT}" y="{top}" width="{length:.1}" height="20" rx="2" fill="{colour}"/>
<text x="{after:.1}" y="{baseline}">{rate:.0} ({ms:.3} ms)</text>
"#
        );
    }
    svg + "</svg>\n"
}

fn escape(text: &str) -> String {
    crate::host::text::printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[test]
fn names_stay_text() {
    assert!(!escape("<a>\x1b[2J").contains(['<', '>', '\x1b']));
}
