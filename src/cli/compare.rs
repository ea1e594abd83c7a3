//! `vkupscale compare`

use std::path::PathBuf;
use std::time::Instant;

use serde_json::json;

use super::flags::Flags;
use super::shared::listing_models;
use super::summary::spoken;
use super::{Console, signals};
use crate::{Compared, Control, Rect, Result, Settings};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A picture, a comic or a video
    input: PathBuf,
    /// A model for the sheet; may be repeated [default: the built-in ones that suit the input]
    #[arg(short = 'n', long)]
    model: Vec<PathBuf>,
    /// The sheet [default: NAME_compare.png beside the input]
    #[arg(short, long, value_name = "SHEET")]
    output: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags<true>,
}

pub(super) fn run(Arguments { input, model, output, flags }: Arguments, console: Console) -> Result<()> {
    let (start, control, mut sheet) = (Instant::now(), Control::default(), Settings::default());
    signals::cancel_on_interrupt(&control);
    // A preset's own output is for its results.
    sheet.set("output", output.unwrap_or("false".into()))?;
    let preset = flags.preset()?.overridden_by(&sheet);
    let (output, tiles) =
        crate::compare(&input, &model, &preset, &control).inspect_err(listing_models(console))?;
    tiles
        .iter()
        .for_each(|tile| console.notice(format_args!("{}: {:.3} s", tile.model, tile.time.as_secs_f64())));
    console.notice(format_args!("wrote {} in {}", output.display(), spoken(start.elapsed())));
    let tile = |Compared { model, place: Rect { x, y, size }, time, .. }: &Compared| json!({"model": model, "seconds": time.as_secs_f64(), "x": x, "y": y, "width": size.width, "height": size.height});
    let (output, models) = (output.display().to_string(), Vec::from_iter(tiles.iter().map(tile)));
    console.result(
        &json!({"output": output, "seconds": start.elapsed().as_secs_f64(), "models": models}),
        |_| String::new(),
    )
}
