//! Reads each file that is added, so that a broken one says why before it is started.

use std::sync::Weak;
use std::sync::mpsc::{Sender, channel};

use super::entry::{Id, Input};
use crate::app::mailbox::Mailbox;
use crate::listing::Decision;
use crate::{Batch, Result, Settings};

pub(super) struct Checker {
    files: Sender<(Id, Input, Weak<()>)>,
    pub verdicts: Mailbox<(Id, Result<()>)>,
}

impl Checker {
    pub fn start(flags: &Settings, context: &egui::Context) -> Self {
        let ((files, inbox), verdicts) = (channel::<(Id, Input, Weak<()>)>(), Mailbox::new(context));
        let (outbox, mut settings) = (verdicts.outbox(), flags.clone());
        std::thread::spawn(move || {
            // The file is judged alone, under choices that any sound one can meet.
            let plain = settings.set("model", "bicubic").and(settings.set("scale", "1"));
            let batch = plain.and_then(|()| Batch::new(settings.into()));
            for (id, input, _) in inbox.iter().filter(|file| file.2.strong_count() > 0) {
                outbox
                    .post((id, batch.as_ref().map_err(Clone::clone).and_then(|batch| check(batch, &input))));
            }
        });
        Self { files, verdicts }
    }

    /// The file is passed over if `wish` has been dropped by its turn.
    pub fn check(&self, id: Id, input: &Input, wish: Weak<()>) {
        let _ = self.files.send((id, input.clone(), wish));
    }
}

fn check(batch: &Batch, input: &Input) -> Result<()> {
    // A pipe can be read only once.
    if input.path.metadata().is_ok_and(|file| !file.is_file()) {
        return Ok(());
    }
    batch.name(&[input.found()])?.items.iter().try_for_each(|item| match &item.decision {
        Decision::Fail(error) => Err(error.clone()),
        _ => item.job().predict(true).map(drop),
    })
}
