//! Upscales pictures to PNG files in a folder, four at a time:
//! `cargo run --release --example queue FOLDER PICTURE...`.

use std::path::PathBuf;

use vkupscale::{Job, JobOptions, Model, Options, Queue, Upscaler};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1).map(PathBuf::from);
    let folder = arguments.next().ok_or("expected FOLDER PICTURE...")?;
    let upscaler = Upscaler::new(Model::bundled("fast", 2)?, Options::default())?;

    let queue = Queue::new(4);
    for input in arguments {
        let output = folder.join(input.file_name().unwrap_or_default()).with_extension("png");
        queue.add(
            Job::new(&upscaler, &input, &output, JobOptions::default())?,
            move |outcome| match outcome {
                Ok(_) => println!("wrote {}", output.display()),
                Err(error) => eprintln!("{error}"),
            },
        );
    }
    queue.wait();
    Ok(())
}
