//! One labelled sheet of a picture under several models.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::comic::first_page;
use super::playback::VideoReader;
use super::{Batch, Item, Job, Medium};
use crate::image::lettering;
use crate::media::destination::{Destination, Inputs};
use crate::media::output::Sink;
use crate::media::picture::{self, Format, Metadata, PictureEncoder, PictureSettings};
use crate::media::readers::Readers;
use crate::media::{archive, dvd, video};
use crate::{
    Advice, Control, Error, Frame, Image, OutputSize, PixelFormat, Preset, Preview, Rect, Result, Route, Size,
};

const FOR_PICTURES: [&str; 6] = ["bicubic", "natural", "quality", "restore", "photo", "art"];
const FOR_VIDEO: [&str; 4] = ["bicubic", "steady", "video", "restore"];
const GAP: u32 = 8;
const BACKGROUND: u8 = 28;
/// A label needs about this many pixels, however small its tile is.
const NARROWEST_CELL: u32 = 160;
/// The grid comes as near to this shape as it can.
const SHEET_ASPECT: f64 = 1.6;
/// Work that takes less is done again to time it, since the first run also compiles.
const WORTH_REPEATING: Duration = Duration::from_secs(3);

/// A model's tile on a sheet.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compared {
    /// The model's name.
    pub model: String,
    /// Where its result lies.
    pub place: Rect,
    /// How long that took to make.
    pub time: Duration,
}

/// Writes a sheet of `input` under each of `models`, or under the usual ones if there are none. The input is a
/// picture, a comic's first page, or a video's frame at the start that `preset` names and otherwise a tenth of the
/// way in. Returns the sheet's file, which is the preset's output or else lies beside the input.
pub fn compare(
    input: &Path,
    models: &[PathBuf],
    preset: &Preset,
    control: &Control,
) -> Result<(PathBuf, Vec<Compared>)> {
    let input = &dvd::titles(input).into_iter().next().unwrap_or(input.into());
    let (mut settings, is_video) =
        (preset.settings(Some(&super::Found::named(input, None).relative_path())), video::is_video(input));
    let usual = if is_video { &FOR_VIDEO[..] } else { &FOR_PICTURES };
    let names = if models.is_empty() { usual.iter().map(PathBuf::from).collect() } else { models.to_vec() };
    let request = settings.request()?;
    let derived = input
        .with_file_name([input.file_stem().unwrap_or_default(), "_compare.png".as_ref()].join("".as_ref()));
    let output = match &request.output {
        None if derived.exists() && !request.overwrite => {
            return Err(Error::file(&derived, message!("it is there already").advising(Advice::Overwrite)));
        }
        named => named.clone().unwrap_or(derived),
    };
    let format = Format::of_name(&output).filter(|format| format.is_writable());
    let format = format.ok_or_else(|| {
        Error::Usage(message!("{}: a sheet's name must end as a picture's does", output.display()))
    })?;

    let (mut devices, mut jobs) = (None, Vec::new());
    for name in &names {
        settings.set("model", name)?;
        let preset = Preset::from(settings.clone());
        let batch = devices
            .take()
            .map_or_else(|| Batch::new(preset.clone()), |devices| Batch::on(devices, preset.clone()))?;
        let template = batch.template_of_named(input)?;
        let spared = Inputs::of(dvd::parts(input).iter().map(PathBuf::as_path));
        let destination = Destination::sparing(&output, &spared);
        jobs.push(
            Item::new(input, destination, Medium::Picture(format), template)
                .job()
                .controlled_by(control.clone()),
        );
        devices = Some(batch.devices);
    }
    let mut destination = jobs[0].output.clone();
    destination.input_readers = Readers::of(input);
    destination.check().map_err(|error| Error::file(&output, error))?;

    // All tiles have one size, at which no model's result is shrunk.
    let own_scale = jobs
        .iter()
        .filter_map(|job| if let OutputSize::Scale(scale) = job.target { Some(scale) } else { None });
    let target = request.job.size.unwrap_or(OutputSize::Scale(own_scale.fold(1.0, f64::max)));
    let (image, target) = jobs[0].sample(is_video, target)?;
    let grid = Grid::new(target.final_size(image.size()), jobs.len() as u32);
    let size = grid.size().filter(|size| size.area() as u64 <= request.job.max_pixels);
    let size = size.ok_or_else(|| {
        Error::file(
            input,
            message!("its sheet would have too many pixels, so compare a crop of it")
                .advising(Advice::AllowMorePixels),
        )
    })?;
    format.check_size(size, PixelFormat::RGB8).map_err(|cause| Error::file(&output, cause))?;
    let mut sheet = Frame::try_blank(size, PixelFormat::RGB8)?;
    sheet.data_mut().fill(BACKGROUND);

    let mut tiles = Vec::new();
    for (job, index) in jobs.iter().zip(0..) {
        let models = &job.upscaler().models;
        let models = if is_video { models.for_video(job.chooses_for_gpu()?)[0] } else { models };
        let route = job.route(models, image.size(), target)?;
        let (result, time) = job.timed(
            &image,
            &route,
            &control.part(f64::from(index) / jobs.len() as f64, f64::from(index + 1) / jobs.len() as f64),
        )?;
        let (label, place) = grid.places(index);
        paste(&result.cropped(target.kept(route.to))?, &mut sheet, place);
        let words = if time.as_secs() > 0 {
            format!("{:.1} s", time.as_secs_f64())
        } else {
            format!("{:.0} ms", (time.as_secs_f64() * 1e3).ceil())
        };
        lettering::write(
            &mut sheet,
            label,
            &format!("{}  ·  {words}", crate::host::text::printable(&models.name())),
        );
        tiles.push(Compared { model: models.name(), place, time });
    }
    let encoder = PictureEncoder::new(
        PictureSettings { quality: request.job.quality, ..format.into() },
        sheet.format(),
        Metadata::default(),
    );
    Sink::File(&destination).fill(|file| encoder.encode(&mut sheet.into_rows(), file))?;
    Ok((output, tiles))
}

impl Job {
    /// Returns what is compared, and the size that gives it square pixels.
    fn sample(&self, is_video: bool, target: OutputSize) -> Result<(Image, OutputSize)> {
        let (input, options) = (&self.input, &self.options);
        if is_video {
            let squared = crate::JobOptions {
                square_pixels: true,
                interpolate: None,
                ..crate::JobOptions::clone(options)
            };
            let mut video = VideoReader::open(input, &squared)?;
            let frame = video.frame_at(options.start)?;
            let target = video.info().result_size(frame.size(), &squared, target);
            return Ok((frame, target));
        }
        let picture = self.cropped(match archive::is_archive(input) {
            true => first_page(input, options.max_pixels)?,
            false => picture::read_frame(input, 0, options.max_pixels)?.0,
        })?;
        let picture = if options.grey { picture.into_grey() } else { picture.with_grey_palette_as_grey() }?;
        Ok((picture.into_srgb().into(), target))
    }

    /// Returns the result as RGBA.
    fn timed(&self, image: &Image, route: &Route, control: &Control) -> Result<(Frame, Duration)> {
        self.outcome(route, image.planes[0].format().depth)?;
        let make = |control: &Control| {
            let start = Instant::now();
            let result = match image.planar {
                Some(_) => self.upscaler().preview(
                    Preview { image, route, region: Rect::whole(route.from), is_rough: false },
                    control,
                ),
                None => self.enlarged(route, &image.planes[0], 0, control),
            };
            Ok::<_, Error>((result?, start.elapsed()))
        };
        let first = make(control)?;
        let (result, time) = if first.1 < WORTH_REPEATING { make(&control.silent())? } else { first };
        Ok((result.converted(PixelFormat::RGBA8)?, time))
    }
}

/// What is transparent shows a checkerboard.
fn paste(rgba: &Frame, sheet: &mut Frame, place: Rect) {
    let row_bytes = sheet.row_bytes();
    for (row, y) in
        sheet.data_mut().chunks_exact_mut(row_bytes).skip(place.y as usize).zip(0..place.size.height)
    {
        for (pixel, x) in row.chunks_exact_mut(3).skip(place.x as usize).zip(0..place.size.width) {
            let (own, behind) =
                (rgba.format().unpack(rgba.pixel(x, y)), if (x / 8 + y / 8) % 2 == 0 { 0.6 } else { 0.8 });
            PixelFormat::RGB8.pack(own.map(|value| value * own[3] + behind * (1.0 - own[3])), pixel);
        }
    }
}

struct Grid {
    tile: Size,
    label_height: u32,
    columns: u32,
    rows: u32,
}

impl Grid {
    fn new(tile: Size, count: u32) -> Self {
        let aspect = f64::from(tile.width.max(NARROWEST_CELL)) / f64::from(tile.height);
        // An empty cell counts against a grid as a wrong shape does.
        let fault = |columns: u32| {
            let rows = count.div_ceil(columns);
            (aspect * f64::from(columns) / f64::from(rows) / SHEET_ASPECT).ln().abs()
                + f64::from(rows * columns - count) / 2.0
        };
        let columns = (1..=count).min_by(|a, b| fault(*a).total_cmp(&fault(*b))).unwrap_or(1);
        Self { tile, label_height: (tile.width / 24).max(20), columns, rows: count.div_ceil(columns) }
    }

    fn pitch(&self) -> [u32; 2] {
        [
            self.tile.width.max(NARROWEST_CELL).saturating_add(GAP),
            self.tile.height.saturating_add(self.label_height + GAP + GAP / 2),
        ]
    }

    fn size(&self) -> Option<Size> {
        let [across, down] = self.pitch();
        Some(Size::new(
            across.checked_mul(self.columns)?.checked_add(GAP)?,
            down.checked_mul(self.rows)?.checked_add(GAP)?,
        ))
    }

    /// Returns the places of a cell's label and of its tile.
    fn places(&self, index: u32) -> (Rect, Rect) {
        let [across, down] = self.pitch();
        let (x, y) = (GAP + index % self.columns * across, GAP + index / self.columns * down);
        (
            Rect { x, y, size: Size::new(across - GAP, self.label_height) },
            Rect { x, y: y + self.label_height + GAP / 2, size: self.tile },
        )
    }
}
