//! Runs the real program in a folder of its own.
#![allow(dead_code)] // Each test file uses its own share of this.

pub mod catalogue;
pub mod models;
pub mod samples;

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use image::{DynamicImage, RgbImage};

pub const NO_DRIVER: [(&str, &str); 2] =
    [("VK_ICD_FILENAMES", "none.json"), ("VK_DRIVER_FILES", "none.json")];

pub struct Workspace(tempfile::TempDir);

pub struct Outcome {
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Outcome {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.stdout).expect("stdout is JSON")
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.stderr.contains(words), "expected {words:?} in {:?}", self.stderr);
        self
    }
}

/// lavapipe, unless `VKUPSCALE_TEST_DEVICE` names another.
pub fn device() -> String {
    std::env::var("VKUPSCALE_TEST_DEVICE").unwrap_or("llvmpipe".into())
}

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A piece of the sample photograph.
pub fn photo(width: u32, height: u32) -> RgbImage {
    image::open(in_repository("assets/guitar.png")).unwrap().crop_imm(40, 60, width, height).into_rgb8()
}

pub fn max_difference(a: &[u8], b: &[u8]) -> u8 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a.abs_diff(*b)).max().unwrap()
}

/// Runs `command` and insists on its status, and that it neither panicked nor upset the validator.
#[track_caller]
pub fn expect(status: i32, command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{stderr}");
    assert!(!stderr.contains("panicked") && !stderr.contains("validation:"), "{stderr}");
    Outcome { stdout: output.stdout, stderr }
}

impl Workspace {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// `arguments` are split at spaces.
    pub fn process(&self, arguments: &str) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_vkupscale"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command.env("VKUPSCALE_VALIDATE", "1").env("VKUPSCALE_CACHE_DIR", self.path(".cache"));
        command.env("XDG_DATA_HOME", self.path("data")).env("XDG_CONFIG_HOME", self.path(".cache/config"));
        command
    }

    /// Runs `script` where the program is on the path.
    pub fn shell(&self, shell: &str, script: &str) -> std::process::Command {
        let (own, mut command) = (self.process(""), std::process::Command::new(shell));
        let folder = Path::new(own.get_program()).parent().unwrap().display();
        command
            .args(["-c", script])
            .current_dir(self.0.path())
            .env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        command.envs(own.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command
    }

    pub fn command(&self, arguments: &str) -> Command {
        Command::from_std(self.process(arguments))
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> Outcome {
        expect(0, &mut self.command(arguments))
    }

    /// Also insists that the failure left the folder as it was.
    #[track_caller]
    pub fn fail(&self, status: i32, arguments: &str) -> Outcome {
        let before = self.files();
        let outcome = expect(status, &mut self.command(arguments));
        assert_eq!(self.files(), before);
        outcome
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn set_date(&self, name: &str, date: std::time::SystemTime) {
        std::fs::File::options().write(true).open(self.path(name)).unwrap().set_modified(date).unwrap();
    }

    #[cfg(unix)]
    pub fn mode(&self, name: &str) -> u32 {
        std::os::unix::fs::MetadataExt::mode(&self.path(name).metadata().unwrap()) & 0o777
    }

    #[cfg(unix)]
    pub fn set_mode(&self, name: &str, mode: u32) {
        std::fs::set_permissions(self.path(name), std::os::unix::fs::PermissionsExt::from_mode(mode))
            .unwrap();
    }

    pub fn save(&self, name: impl AsRef<Path>, picture: impl Into<DynamicImage>) {
        self.write(&name, []);
        picture.into().save(self.path(name)).unwrap();
    }

    pub fn open(&self, name: impl AsRef<Path>) -> DynamicImage {
        image::ImageReader::open(self.path(name)).unwrap().with_guessed_format().unwrap().decode().unwrap()
    }

    /// Every file, at any depth, apart from the cache.
    pub fn files(&self) -> Vec<String> {
        let (mut files, mut folders) = (Vec::new(), vec![self.0.path().to_owned()]);
        while let Some(folder) = folders.pop() {
            for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                if !path.is_dir() {
                    files.push(path.strip_prefix(self.0.path()).unwrap().to_string_lossy().into_owned());
                } else if !path.ends_with(".cache") {
                    folders.push(path);
                }
            }
        }
        files.sort();
        files
    }
}

/// A colour in Display P3, and the same in sRGB, worked out from the two sets of primaries.
pub const P3_COLOUR: [u8; 3] = [200, 100, 80];
pub const P3_IN_SRGB: [u8; 3] = [215, 93, 73];

pub fn display_p3() -> Vec<u8> {
    // Made once, since a profile holds the time that it was made.
    static PROFILE: std::sync::LazyLock<Vec<u8>> =
        std::sync::LazyLock::new(|| moxcms::ColorProfile::new_display_p3().encode().unwrap());
    PROFILE.clone()
}

/// A PNG file with the header that `describe` leaves. `picture` holds its raw rows.
pub fn png_with(picture: &RgbImage, describe: impl FnOnce(&mut png::Info)) -> Vec<u8> {
    let mut info = png::Info::with_size(picture.width(), picture.height());
    info.color_type = png::ColorType::Rgb;
    describe(&mut info);
    png_of(info, picture)
}

pub fn png_of(info: png::Info, rows: &[u8]) -> Vec<u8> {
    let (mut file, cicp) = (Vec::new(), info.coding_independent_code_points);
    let mut writer = png::Encoder::with_info(&mut file, info).unwrap().write_header().unwrap();
    if let Some(codes) = cicp {
        writer
            .write_chunk(png::chunk::cICP, &[codes.color_primaries, codes.transfer_function, 0, 1])
            .unwrap();
    }
    writer.write_image_data(rows).unwrap();
    writer.finish().unwrap();
    file
}

/// Returns a PNG's `cICP` chunk for full-range RGB.
pub fn code_points(color_primaries: u8, transfer_function: u8) -> png::CodingIndependentCodePoints {
    png::CodingIndependentCodePoints {
        color_primaries,
        transfer_function,
        matrix_coefficients: 0,
        is_video_full_range_image: true,
    }
}
