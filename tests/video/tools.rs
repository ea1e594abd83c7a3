//! Makes clips with the real ffmpeg, and looks at them with it.

use std::process::Command;

use serde_json::Value;

use crate::common::Workspace;

impl Workspace {
    /// `arguments` are split at spaces.
    #[track_caller]
    pub fn tool(&self, program: &str, arguments: &str) -> Vec<u8> {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).args(["-v", "error"]).args(arguments.split_whitespace());
        let output = command.env_remove("LD_LIBRARY_PATH").output().expect("ffmpeg is installed");
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{program} {arguments}\n{said}");
        output.stdout
    }

    #[track_caller]
    pub fn ffmpeg(&self, arguments: &str) -> Vec<u8> {
        self.tool("ffmpeg", &format!("-y {arguments}"))
    }

    /// A moving pattern of 64×36 at 30 frames a second. It is softened as a camera would, since a
    /// network moves aliased edges enough to change the means of [`Self::thumbnails`].
    #[track_caller]
    pub fn clip(&self, seconds: f32, arguments: &str) {
        self.ffmpeg(&format!("-f lavfi -i testsrc2=s=64x36:r=30:d={seconds},gblur=sigma=1 {arguments}"));
    }

    /// At 25 frames a second, each a flat grey far from its neighbours', with a beep at each whole second.
    #[track_caller]
    pub fn counting_clip(&self, seconds: u32, arguments: &str) {
        let frames = format!(r"color=s=32x32:r=25:d={seconds},geq=lum=20+mod(N*37\,199):cb=128:cr=128");
        let sound = format!(r"aevalsrc=sin(5000*t)*lt(mod(t\,1)\,0.1):s=48000:d={seconds}");
        self.ffmpeg(&format!("-f lavfi -i {frames} -f lavfi -i {sound} {arguments}"));
    }

    /// When each beep starts, in seconds after the first frame.
    pub fn beeps(&self, file: &str) -> Vec<f64> {
        let samples = self.ffmpeg(&format!("-i {file} -map 0:a:0 -ac 1 -ar 8000 -f s8 -"));
        let start = self.times(file, 'a')[0] - self.times(file, 'v')[0];
        let loud =
            Vec::from_iter((0..samples.len()).filter(|&index| (samples[index] as i8).unsigned_abs() > 50));
        let beeps = loud.chunk_by(|a, b| b - a < 800).map(|beep| start + beep[0] as f64 / 8000.0);
        beeps.collect()
    }

    pub fn size(&self, file: &str) -> String {
        let video = self.video(file);
        format!("{}x{}", video["width"], video["height"])
    }

    #[track_caller]
    pub fn probe(&self, arguments: &str) -> Value {
        serde_json::from_slice(&self.tool("ffprobe", &format!("-of json {arguments}"))).unwrap()
    }

    pub fn streams(&self, file: &str) -> Vec<Value> {
        self.probe(&format!("-show_streams {file}"))["streams"].as_array().unwrap().clone()
    }

    pub fn video(&self, file: &str) -> Value {
        self.streams(file).into_iter().find(|stream| stream["codec_type"] == "video").unwrap()
    }

    /// In seconds, of each decoded frame of the first stream of `kind`.
    pub fn times(&self, file: &str, kind: char) -> Vec<f64> {
        let report = self.probe(&format!("-select_streams {kind}:0 -show_entries frame=pts_time {file}"));
        let frames = report["frames"].as_array().unwrap().iter();
        frames.map(|frame| frame["pts_time"].as_str().unwrap().parse().unwrap()).collect()
    }

    /// Every frame's samples as they are stored, after any turn that a player would make.
    pub fn samples(&self, file: &str) -> Vec<u16> {
        let format = self.video(file)["pix_fmt"].as_str().unwrap().to_owned();
        let bytes = self
            .ffmpeg(&format!("-i {file} -map 0:v:0 -fps_mode passthrough -f rawvideo -pix_fmt {format} -"));
        if format.contains("10") {
            bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)).collect()
        } else {
            bytes.into_iter().map(u16::from).collect()
        }
    }

    /// The first pixel, as a player shows it.
    pub fn colour(&self, file: &str) -> Vec<u8> {
        self.ffmpeg(&format!("-i {file} -frames:v 1 -vf scale=flags=accurate_rnd+full_chroma_int,format=rgb24,crop=1:1:0:0 -f rawvideo -"))
    }

    pub fn duration(&self, file: &str) -> f64 {
        self.probe(&format!("-show_format {file}"))["format"]["duration"].as_str().unwrap().parse().unwrap()
    }

    /// The mean luma of each sixteenth of each frame, which tells the frames apart at any size.
    pub fn thumbnails(&self, file: &str) -> Vec<u8> {
        let y4m = self
            .ffmpeg(&format!("-i {file} -map 0:v:0 -fps_mode passthrough -pix_fmt gray -f yuv4mpegpipe -"));
        let (header, frames) = y4m.split_at(y4m.iter().position(|&byte| byte == b'\n').unwrap() + 1);
        let side = |field: usize| {
            str::from_utf8(header).unwrap().split(' ').nth(field).unwrap()[1..].parse::<usize>().unwrap()
        };
        let (width, height) = (side(1), side(2));
        // On a grid four times as fine, each sixteenth is `width` by `height` whole points.
        let mean = |frame: &[u8], cell: usize| {
            let point = |index: usize| {
                frame
                    [(cell / 4 * height + index / width) / 4 * width + (cell % 4 * width + index % width) / 4]
            };
            ((0..width * height).map(|index| f64::from(point(index))).sum::<f64>() / (width * height) as f64)
                .round() as u8
        };
        frames
            .chunks_exact(6 + width * height)
            .flat_map(|frame| (0..16).map(|cell| mean(&frame[6..], cell)))
            .collect()
    }
}

#[track_caller]
pub fn assert_same_times(ours: &[f64], theirs: &[f64]) {
    assert_eq!(ours.len(), theirs.len());
    assert!(ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= 0.001), "{ours:?}\n{theirs:?}");
}
