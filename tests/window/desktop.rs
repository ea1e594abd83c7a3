//! A private X server with the viewer on it, driven by xdotool.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{RwLock, RwLockReadGuard};
use std::time::{Duration, Instant};

use image::{Rgb, RgbImage};

use crate::common::{Workspace, device};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// A test that measures time locks this for writing, and so has the processor to itself.
pub static PROCESSOR: RwLock<()> = RwLock::new(());

/// A child process that does not outlive its test.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(value) = attempt() {
            return Some(value);
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    None
}

/// Something on screen, by the name that the window gives it.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
pub struct Control {
    pub name: String,
    /// Left, top, right and bottom.
    pub area: [f32; 4],
    pub enabled: bool,
    #[serde(default)]
    is_label: bool,
}

impl Control {
    /// So far across, and half way down.
    pub fn point(&self, share: f32) -> (u32, u32) {
        let [left, top, right, bottom] = self.area;
        ((left + share * (right - left)).round() as u32, ((top + bottom) / 2.0).round() as u32)
    }
}

/// Puts a script in the place of a program that the window starts.
pub fn stand_in(space: &Workspace, program: &str, script: &str) {
    let path = space.path(".cache/bin").join(program);
    space.write(&path, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
}

pub struct Desktop<'a> {
    viewer: Process,
    _server: Process,
    space: &'a Workspace,
    pub display: String,
    window: String,
    _turn: Option<RwLockReadGuard<'static, ()>>,
}

impl<'a> Desktop<'a> {
    /// A file called `stdin`, if there is one, is the viewer's standard input.
    pub fn open(space: &'a Workspace, arguments: &str, environment: &[(&str, &str)]) -> Self {
        let turn = PROCESSOR.read().ok();
        let mut desktop = Self::open_alone(space, arguments, environment);
        desktop._turn = turn;
        desktop
    }

    /// Does the same for a test that has locked [`PROCESSOR`].
    pub fn open_alone(space: &'a Workspace, arguments: &str, environment: &[(&str, &str)]) -> Self {
        // With no portal and no zenity, dialogs are inside the window.
        stand_in(space, "zenity", "exit 127");
        let _ = std::fs::remove_file(space.path(".cache/controls"));
        let mut command = Command::new("Xvfb");
        command
            .args("-displayfd 1 -screen 0 1280x720x24 -nolisten tcp -noreset -nocursor -fbdir".split(' '))
            .arg(space.path(".cache"));
        let mut server =
            Process(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("Xvfb is installed"));
        let number = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let display = format!(":{number}");

        let on = if arguments.contains("-g ") { String::new() } else { format!("-g {}", device()) };
        let mut command = space.process(&format!("view {on} {arguments}"));
        let path = format!("{}:{}", space.path(".cache/bin").display(), std::env::var("PATH").unwrap());
        command.env("PATH", path).env("HOME", space.path("")).env("DBUS_SESSION_BUS_ADDRESS", "disabled:");
        // No test may reach the developer's own speakers.
        command
            .env("LANGUAGE", "en")
            .env("PULSE_SERVER", format!("unix:{}", space.path(".cache/sound").display()));
        command.env("TMPDIR", space.path(".cache")).env("VKUPSCALE_CONTROLS", space.path(".cache/controls"));
        command.env("DISPLAY", &display).env_remove("WAYLAND_DISPLAY").env("WINIT_X11_SCALE_FACTOR", "1");
        command
            .envs(environment.iter().copied())
            .stderr(std::fs::File::create(space.path(".cache/stderr")).unwrap());
        command.stdin(std::fs::File::open(space.path("stdin")).map_or(Stdio::null(), Stdio::from));
        let viewer = Process(command.spawn().unwrap());
        let mut desktop =
            Self { viewer, _server: server, space, display, window: String::new(), _turn: None };
        let found = eventually(|| {
            assert!(desktop.viewer.0.try_wait().unwrap().is_none(), "{}", desktop.stderr());
            desktop.xdotool("search --onlyvisible --name vkupscale").lines().next().map(String::from)
        });
        desktop.window = found.expect("the window opens");
        desktop.xdotool("windowfocus --sync WINDOW");
        desktop
    }

    /// `WINDOW` stands for the viewer's.
    pub fn xdotool(&self, arguments: &str) -> String {
        let arguments = arguments.replace("WINDOW", &self.window);
        let output =
            Command::new("xdotool").env("DISPLAY", &self.display).args(arguments.split(' ')).output();
        String::from_utf8(output.expect("xdotool is installed").stdout).unwrap()
    }

    /// Presses, waits for the window to have seen that, moves and lets go.
    pub fn drag(&self, (x, y): (u32, u32), (to_x, to_y): (u32, u32)) {
        self.xdotool(&format!(
            "mousemove {x} {y} sleep 0.7 mousedown 1 sleep 0.7 mousemove {to_x} {to_y} sleep 0.7 mouseup 1"
        ));
    }

    pub fn controls(&self) -> Vec<Control> {
        let text = std::fs::read_to_string(self.space.path(".cache/controls")).unwrap_or_default();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The shortest name that holds `part`, once it is enabled and has stopped moving.
    #[track_caller]
    pub fn find(&self, part: &str) -> Control {
        let look = || {
            let named =
                self.controls().into_iter().filter(|control| control.enabled && control.name.contains(part));
            named.min_by_key(|control| (control.name.len(), control.is_label))
        };
        self.wait_for(part, |_| {
            let first = look()?;
            std::thread::sleep(Duration::from_millis(250));
            look().filter(|second| *second == first)
        })
    }

    #[track_caller]
    pub fn click(&self, part: &str) {
        self.click_at(part, 0.5);
    }

    #[track_caller]
    pub fn click_at(&self, part: &str, share: f32) {
        // A frame that has seen the pointer arrive must still have the control there.
        self.wait_until(part, |_| {
            let control = self.find(part);
            let (x, y) = control.point(share);
            self.xdotool(&format!("mousemove {x} {y}"));
            let is_there = |other: &Control| other.name == "Pointer" && other.point(0.0) == (x, y);
            self.wait_until("the pointer", |_| {
                self.controls().iter().any(is_there) || !self.controls().contains(&control)
            });
            self.controls().contains(&control)
        });
        self.xdotool("click 1");
    }

    #[track_caller]
    pub fn click_each(&self, parts: &[&str]) {
        for part in parts {
            self.click(part);
        }
    }

    #[track_caller]
    pub fn wait_until_gone(&self, part: &str) {
        self.wait_until(&format!("no {part}"), |_| {
            self.controls().iter().all(|control| !control.name.contains(part))
        });
    }

    fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.space.read(".cache/stderr")).into_owned()
    }

    /// Clicks a field, and replaces what it holds.
    #[track_caller]
    pub fn fill_in(&self, part: &str, text: &str) {
        self.click(part);
        self.xdotool(&format!("sleep 1.5 key ctrl+a type {text}"));
        self.xdotool("sleep 0.3 key Return");
    }

    /// Reads the green of one pixel, which is far quicker than a screenshot.
    pub fn green_at(&self, (x, y): (u32, u32)) -> u8 {
        let (file, mut level) = (std::fs::File::open(self.space.path(".cache/Xvfb_screen0")).unwrap(), [0]);
        let place = file.metadata().unwrap().len() - u64::from(4 * (1280 * (720 - y) - x)) + 1;
        std::os::unix::fs::FileExt::read_exact_at(&file, &mut level, place).unwrap();
        level[0]
    }

    /// Xvfb keeps its screen in an XWD file, which ends with the pixels as BGRX.
    pub fn screenshot(&self) -> RgbImage {
        let file = self.space.read(".cache/Xvfb_screen0");
        let pixels: &[[u8; 4]] = file[file.len() - 1280 * 720 * 4..].as_chunks().0;
        RgbImage::from_fn(1280, 720, |x, y| {
            let [blue, green, red, _] = pixels[(y * 1280 + x) as usize];
            Rgb([red, green, blue])
        })
    }

    #[track_caller]
    pub fn wait_for<T>(&self, what: &str, look: impl Fn(&RgbImage) -> Option<T>) -> T {
        eventually(|| look(&self.screenshot())).unwrap_or_else(|| {
            let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"))
                .join(format!("{}.png", what.replace('/', "-")));
            self.screenshot().save(&path).unwrap();
            panic!("the window never showed {what}; see {}\n{}", path.display(), self.stderr())
        })
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn(&RgbImage) -> bool) {
        self.wait_for(what, |screen| holds(screen).then_some(()));
    }

    #[track_caller]
    pub fn wait_for_title(&self, part: &str) {
        self.wait_until(part, |_| self.xdotool("getwindowname WINDOW").contains(part));
    }

    /// The processor time that the viewer has used, in the kernel's ticks.
    pub fn ticks(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/stat", self.viewer.0.id())).unwrap();
        status.split(' ').skip(13).take(2).map(|field| field.parse::<u64>().unwrap()).sum()
    }

    pub fn quit(self, key: &str) {
        self.xdotool(&format!("key {key}"));
        self.wait_for_exit();
    }

    /// Also insists that the validation layer, like everything else, stayed silent.
    pub fn wait_for_exit(mut self) {
        let status = eventually(|| self.viewer.0.try_wait().unwrap()).expect("the viewer quits");
        assert!(status.success() && !self.stderr().contains("validation"), "{status}\n{}", self.stderr());
    }
}
