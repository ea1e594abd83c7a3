//! The window's sound, recorded from a sound server of the test's own.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use crate::common::Workspace;
use crate::desktop::{Desktop, PROCESSOR, Process, eventually};
use crate::work::{SETTINGS, ffmpeg};

const RATE: u32 = 8000;
const MOST_APART: f64 = 0.06;

/// Starts a server with a null device, and a recorder that tells when each beep began, and how loud it was.
fn listen(space: &Workspace) -> ([Process; 2], Receiver<(Instant, u16)>) {
    let (socket, mut server) = (space.path(".cache/sound"), Command::new("pulseaudio"));
    std::fs::create_dir_all(space.path(".cache")).unwrap();
    server.args([
        "-n",
        "--exit-idle-time=-1",
        "--use-pid-file=no",
        "--disable-shm",
        "-L",
        "module-null-sink",
        "-L",
    ]);
    server.arg(format!("module-native-protocol-unix auth-anonymous=1 socket={}", socket.display()));
    server.envs(["HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"].map(|name| (name, space.path(".cache"))));
    let server = Process(server.stderr(Stdio::null()).spawn().expect("pulseaudio is installed"));
    eventually(|| socket.exists().then_some(())).expect("pulseaudio starts");

    let mut recorder = Command::new("parec");
    recorder.args(
        format!("-d null.monitor --latency-msec=5 --format=s16le --channels=1 --rate={RATE}").split(' '),
    );
    recorder.env("PULSE_SERVER", format!("unix:{}", socket.display())).env("HOME", space.path(".cache"));
    let mut recorder =
        Process(recorder.stdout(Stdio::piped()).spawn().expect("pulseaudio-utils is installed"));
    let (mut recording, (outbox, beeps)) = (recorder.0.stdout.take().unwrap(), channel());
    std::thread::spawn(move || {
        let (mut piece, mut beep) = ([[0; 2]; RATE as usize / 200], None);
        while recording.read_exact(piece.as_flattened_mut()).is_ok() {
            let peak = piece.iter().map(|&sample| i16::from_le_bytes(sample).unsigned_abs()).max().unwrap();
            if peak > 100 {
                beep = Some(beep.map_or((Instant::now(), peak), |(start, level)| (start, peak.max(level))));
            } else {
                beep.take().map(|beep| outbox.send(beep));
            }
        }
    });
    ([recorder, server], beeps)
}

/// Returns the median of how long after their flashes nine beeps came, in seconds, and their loudness.
/// A software display may show a single flash late.
fn measure(desktop: &Desktop, beeps: &Receiver<(Instant, u16)>) -> (f64, u16) {
    let wait_for = |is_bright: bool| {
        let start = Instant::now();
        while (desktop.green_at((700, 250)) > 128) != is_bright {
            assert!(start.elapsed().as_secs() < 60, "the clip stands still");
            std::thread::sleep(Duration::from_millis(2));
        }
        Instant::now()
    };
    let flashes = [(); 9].map(|()| (wait_for(false), wait_for(true)).1);
    std::thread::sleep(Duration::from_millis(500));
    let beeps = Vec::from_iter(beeps.try_iter());
    let after = |beep: Instant, flash: Instant| (beep - flash).as_secs_f64() - (flash - beep).as_secs_f64();
    let nearest =
        |flash| beeps.iter().map(|beep| after(beep.0, flash)).min_by(|a, b| a.abs().total_cmp(&b.abs()));
    let mut gaps = flashes.map(|flash| nearest(flash).expect("there is sound"));
    gaps.sort_by(f64::total_cmp);
    println!("the beeps came so many seconds after their flashes: {gaps:.3?}");
    (gaps[4], beeps[beeps.len() - 1].1)
}

#[test]
fn a_beep_keeps_to_its_flash_through_a_pause_and_a_seek() {
    let space = Workspace::new();
    // They come at uneven times, so that sound from the wrong second cannot pass.
    let is_on = |time: &str| format!("lt(mod({time}\\,0.96)\\,0.2)*lt(mod({time}\\,3.84)\\,2.8)");
    let picture = format!("color=s=32x24:r=25:d=120,format=gray,geq=255*{}", is_on("(T+0.001)"));
    let sound = format!("aevalsrc=0.5*sin(2*PI*880*t)*{}:d=120:s=16000", is_on("t"));
    ffmpeg(&space, &format!("-f lavfi -i {picture} -f lavfi -i {sound} -c:v ffv1 -c:a flac clip.mkv"));
    // Software draws a small window more often.
    space.write(SETTINGS, r#"{"version": 1, "window": [900, 560]}"#);
    let _alone = PROCESSOR.write();
    let (_processes, beeps) = listen(&space);

    let desktop = Desktop::open_alone(&space, "clip.mkv -n nearest -g cpu", &[("VKUPSCALE_VALIDATE", "0")]);
    desktop.click("Pause (Space)");
    desktop.find("This clip will take about");
    desktop.click("Play (Space)");
    let (gap, loud) = measure(&desktop, &beeps);
    assert!(gap.abs() <= MOST_APART, "after a pause: {gap}");
    desktop.click_at("Timeline", 0.413);
    desktop.click_each(&["Sound", "Volume"]);
    let (gap, quiet) = measure(&desktop, &beeps);
    assert!(gap.abs() <= MOST_APART, "after a seek: {gap}");
    assert!(
        loud.abs_diff(8 * quiet) < loud / 8,
        "half the volume is an eighth of the level: {loud}, {quiet}"
    );

    desktop.click("Pause (Space)");
    desktop.find("Play (Space)");
    std::thread::sleep(Duration::from_secs(1));
    beeps.try_iter().for_each(drop);
    assert!(beeps.recv_timeout(Duration::from_secs(2)).is_err(), "a pause is silent");
    desktop.quit("q");
}
