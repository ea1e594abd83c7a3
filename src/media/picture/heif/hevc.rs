//! From HEVC frames to pixels, through an installed program.

use std::process::{Command, Stdio};
use std::sync::LazyLock;

use gamut_isobmff::{Item, PropertyKind};

use super::{DAMAGED, Tiles, properties};
use crate::media::picture::png;
use crate::media::readers::Readers;
use crate::media::{Cause, tool};
use crate::{Channels, Depth, Frame, PixelFormat, Size};

// Places in an `hvcC` record.
const CHROMA_FORMAT: usize = 16;
const EXTRA_BITS: usize = 17;
const LENGTH_BYTES: usize = 21;
const ARRAYS: usize = 22;

/// Whether an ffmpeg is installed that is new enough to do the decoding.
pub(super) fn can_decode() -> bool {
    static IS_THERE: LazyLock<bool> =
        LazyLock::new(|| tool::is_installed("ffmpeg") && tool::old_ffmpeg().is_none());
    *IS_THERE
}

fn configuration(item: &Item) -> Option<&[u8]> {
    properties(item).find_map(|property| match property {
        PropertyKind::CodecConfiguration { data, .. } if data.len() > ARRAYS => Some(&data[..]),
        _ => None,
    })
}

/// Appends an item's parameter sets and slices, each after a start code in place of its length.
fn append(item: &Item, stream: &mut Vec<u8>) -> Option<()> {
    let number = |rest: &mut &[u8], bytes: usize| {
        Some(rest.split_off(..bytes)?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
    };
    let mut copy_unit = |rest: &mut &[u8], length_bytes: usize| {
        let length = number(rest, length_bytes)?;
        rest.split_off(..length).map(|unit| stream.extend([0, 0, 0, 1].iter().chain(unit)))
    };
    let record = configuration(item)?;
    let (mut sets, mut slices) = (&record[ARRAYS..], &item.payload[..]);
    for _ in 0..number(&mut sets, 1)? {
        let _kind = number(&mut sets, 1)?;
        (0..number(&mut sets, 2)?).try_for_each(|_| copy_unit(&mut sets, 2))?;
    }
    while !slices.is_empty() {
        copy_unit(&mut slices, usize::from(record[LENGTH_BYTES] & 3) + 1)?;
    }
    Some(())
}

/// The tiles go to ffmpeg as one clip, since few of its versions can read a grid.
pub(super) fn decode(tiles: &Tiles) -> Result<Vec<Frame>, Cause> {
    let (record, mut stream) = (configuration(tiles.items[0]).ok_or(DAMAGED)?, Vec::new());
    tiles.items.iter().try_for_each(|item| append(item, &mut stream)).ok_or(DAMAGED)?;
    let file = tempfile::NamedTempFile::new()?.into_temp_path();
    std::fs::write(&file, stream)?;

    let (name, channels, depth) =
        match (tiles.is_alpha || record[CHROMA_FORMAT] & 3 == 0, record[EXTRA_BITS] & 7) {
            (true, 0) => ("gray", Channels::Grey, Depth::Eight),
            (true, _) => ("gray16le", Channels::Grey, Depth::Sixteen),
            (false, 0) => ("rgb24", Channels::Rgb, Depth::Eight),
            (false, _) => ("rgb48le", Channels::Rgb, Depth::Sixteen),
        };
    let mut convert = String::from("scale=flags=bicubic+accurate_rnd+full_chroma_int");
    if tiles.is_alpha {
        convert += ":in_range=pc";
    } else if let Some(colour) = tiles.colour {
        let matrix = match colour.matrix_coefficients {
            1 => "bt709",
            9 => "bt2020",
            _ => "bt601",
        };
        convert +=
            &format!(":in_color_matrix={matrix}:in_range={}", if colour.full_range { "pc" } else { "tv" });
    }
    let Size { width, height } = tiles.size;
    let mut command = tool::ffmpeg();
    // A frame is padded to whole blocks, and then some.
    command.args([
        "-max_pixels",
        &Size::new(width + 256, height + 256).area().min(i32::MAX as usize).to_string(),
    ]);
    command.args(["-f", "hevc"]).args(tool::input(&file));
    command.args(["-vf", &format!("{convert},format={name},crop={width}:{height}:0:0")]);
    let count = tiles.items.len().to_string();
    command.args(["-frames:v", &count, "-fps_mode", "passthrough", "-f", "rawvideo", "pipe:1"]);
    let (pixels, complaints) =
        tool::run(&mut command).map_err(|cause| format!("its pixels are damaged ({cause})"))?;
    let format = PixelFormat::new(channels, depth);
    let tile_bytes = tiles.size.area() * format.bytes();
    if complaints.is_some_and(|said| !said.contains("dts to muxer"))
        || pixels.len() != tile_bytes * tiles.items.len()
    {
        return Err("its pixels are damaged".into());
    }
    pixels.chunks_exact(tile_bytes).map(|tile| Ok(Frame::new(width, height, format, tile.into())?)).collect()
}

/// All of a file's picture, upright. The program was renamed in libheif 1.18.
pub(super) fn through_libheif(bytes: &[u8], max_pixels: u64) -> Result<Frame, Cause> {
    let program =
        ["heif-dec", "heif-convert"].into_iter().find(|name| tool::is_installed(name)).ok_or_else(|| {
            let old = tool::old_ffmpeg().map_or(String::new(), |version| format!(", and this ffmpeg is {version}"));
            format!(
                "HEIC needs ffmpeg 5.1 or newer, or libheif's heif-dec, on the PATH{old}. Install ffmpeg with `{}`",
                crate::host::advice::ffmpeg_install_command()
            )
        })?;
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().join("private");
    Readers::Owner.create_folder(&folder)?;
    std::fs::write(folder.join("in.heic"), bytes)?;
    tool::run(Command::new(program).current_dir(&folder).args(["in.heic", "out.png"]).stdin(Stdio::null()))?;
    let result = std::fs::read(folder.join("out.png"))
        .map_err(|_| "it holds several pictures, which only ffmpeg can choose from")?;
    Ok(png::decode(&result, max_pixels)?.frame)
}
