//! The system's sound output. It asks a [`Track`] for samples, and says when they will be heard.

use std::error::Error;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use super::sound::Track;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Plays the track that `start` makes for a rate of samples, until the sender of `stop` is dropped.
#[cfg(not(any(windows, target_os = "macos")))]
pub(super) fn play(start: impl FnOnce(u32) -> Outcome<Track>, stop: &Receiver<()>) -> Outcome<()> {
    use std::os::unix::net::UnixStream;
    use std::sync::mpsc::RecvTimeoutError;
    use std::sync::{Arc, Mutex};
    use std::time::Duration;

    use pulseaudio::protocol::{ChannelMap, PlaybackStreamParams, SampleFormat, SampleSpec};
    use pulseaudio::{AsPlaybackSource, Client};

    use crate::app::lock;

    const RATE: u32 = 48_000;
    const SAMPLE_BYTES: usize = size_of::<[f32; 2]>();
    /// So much sound is under way at a time, and so often the server is asked how far it is.
    const BUFFER: Duration = Duration::from_millis(80);
    let length = |bytes: u64| Duration::from_secs_f64((bytes / SAMPLE_BYTES as u64) as f64 / f64::from(RATE));

    let socket = UnixStream::connect(pulseaudio::socket_path_from_env().ok_or(t!("sound-no-device"))?)?;
    // PipeWire leaves no cookie, but still wants one of the right length.
    let cookie = pulseaudio::cookie_path_from_env().and_then(|path| std::fs::read(path).ok());
    let client = Client::new_unix(c"vkupscale", socket, Some(cookie.unwrap_or(vec![0; 256])))?;
    let mut parameters = PlaybackStreamParams {
        sample_spec: SampleSpec { format: SampleFormat::Float32Le, channels: 2, sample_rate: RATE },
        channel_map: ChannelMap::stereo(),
        ..Default::default()
    };
    parameters.buffer_attr.target_length = (BUFFER * RATE).as_secs() as u32 * SAMPLE_BYTES as u32;
    parameters.flags.adjust_latency = true;

    // This is when the stream's first sample was heard, or would have been with no gaps since.
    let origin = Arc::new(Mutex::new(None::<Instant>));
    let (mut track, known_origin, mut written) = (start(RATE)?, origin.clone(), 0);
    let source = move |bytes: &mut [u8]| {
        let mut samples = vec![[0.0; 2]; bytes.len() / SAMPLE_BYTES];
        lock(&known_origin).iter().for_each(|&origin| track.fill(&mut samples, origin + length(written)));
        for (place, level) in bytes.as_chunks_mut().0.iter_mut().zip(samples.as_flattened()) {
            *place = level.to_le_bytes();
        }
        written += bytes.len() as u64;
        bytes.len()
    };
    let stream = pollster::block_on(client.create_playback_stream(parameters, source.as_playback_source()))?;
    let mut wait = Duration::ZERO;
    while stop.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
        let (asked, timing) = (Instant::now(), pollster::block_on(stream.timing_info())?);
        // A slow answer does not tell at which moment it was true.
        if timing.playing && asked.elapsed() < BUFFER / 8 {
            let next_heard = Instant::now() + Duration::from_micros(timing.sink_usec);
            *lock(&origin) = next_heard.checked_sub(length(timing.read_offset.max(0) as u64));
        }
        wait = if lock(&origin).is_some() { BUFFER } else { BUFFER / 8 };
    }
    Ok(())
}

/// Plays the track that `start` makes for a rate of samples, until the sender of `stop` is dropped.
#[cfg(any(windows, target_os = "macos"))]
pub(super) fn play(start: impl FnOnce(u32) -> Outcome<Track>, stop: &Receiver<()>) -> Outcome<()> {
    use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};

    let device = cpal::default_host().default_output_device().ok_or(t!("sound-no-device"))?;
    let config = device.default_output_config()?.config();
    let (mut track, channels, mut samples) =
        (start(config.sample_rate)?, usize::from(config.channels), Vec::new());
    let source = move |output: &mut [f32], about: &cpal::OutputCallbackInfo| {
        let times = about.timestamp();
        samples.resize(output.len() / channels, [0.0; 2]);
        track.fill(&mut samples, Instant::now() + times.playback.duration_since(times.callback));
        output.fill(0.0);
        for (place, &[left, right]) in output.chunks_exact_mut(channels).zip(&samples) {
            match place {
                [first, second, ..] => (*first, *second) = (left, right),
                mono => mono.fill((left + right) / 2.0),
            }
        }
    };
    let stream = device.build_output_stream(config, source, |error| log::debug!("sound: {error}"), None)?;
    stream.play()?;
    let _ = stop.recv();
    Ok(())
}
