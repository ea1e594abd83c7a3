//! Upscales a picture or a video, and gives up after a time limit:
//! `cargo run --release --example file INPUT OUTPUT SECONDS`.

use std::time::{Duration, Instant};

use vkupscale::{Control, Error, Job, JobOptions, Model, Options, OutputSize, Upscaler};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, output, seconds] = &arguments[..] else { return Err("expected INPUT OUTPUT SECONDS".into()) };
    let limit = Duration::try_from_secs_f64(seconds.parse()?)?;

    let upscaler = Upscaler::new(Model::bundled("restore", 4)?, Options::default())?;
    let mut options = JobOptions::default();
    options.size = Some(OutputSize::Scale(4.0));
    let control = Control::default().with_progress(|progress| eprint!("\r{:3.0}% ", 100.0 * progress.share));
    let job = Job::new(&upscaler, input, output, options)?.controlled_by(control.clone());

    let start = Instant::now();
    std::thread::spawn(move || {
        std::thread::sleep(limit);
        control.cancel();
    });
    match job.run() {
        Ok(outcome) => println!("{}x{} on {}", outcome.width, outcome.height, outcome.device),
        Err(Error::Cancelled) => {
            println!("stopped {:.2?} after the limit", start.elapsed().saturating_sub(limit))
        }
        Err(error) => return Err(error.into()),
    }
    Ok(())
}
