//! Lists the controls on screen in a file, so that a test can find them with the mouse.

use std::path::PathBuf;

use egui::accesskit::{Action, Role};
use serde_json::json;

use crate::process::write_file;

pub(crate) struct Inspector {
    file: PathBuf,
    written: String,
    context: egui::Context,
}

impl Inspector {
    pub fn if_asked_for(context: &egui::Context) -> Option<Self> {
        let file = std::env::var_os("VKUPSCALE_CONTROLS").filter(|name| !name.is_empty())?.into();
        context.enable_accesskit();
        Some(Self { file, written: String::new(), context: context.clone() })
    }

    pub fn note(&mut self, output: &egui::PlatformOutput) {
        let nodes = output.accesskit_update.iter().flat_map(|update| &update.nodes);
        let controls = nodes.filter(|(_, node)| node.role() != Role::TextRun).filter_map(|(_, node)| {
            let (is_label, is_focusable) = (node.role() == Role::Label, node.supports_action(Action::Focus));
            let nameless = is_focusable.then_some("A control with no name");
            let (name, area) = (node.label().filter(|label| !label.is_empty()).or(node.value()).or(nameless)?, node.bounds()?);
            Some(json!({"name": name, "area": [area.x0, area.y0, area.x1, area.y1], "enabled": !node.is_disabled(), "is_label": is_label}).to_string())
        });
        let mut lines = Vec::from_iter(controls);
        lines.sort();
        let pointer = self.context.pointer_latest_pos().map(|at| [at.x, at.y, at.x, at.y]);
        lines.extend(
            pointer.map(|area| json!({"name": "Pointer", "area": area, "enabled": true}).to_string()),
        );
        let text = lines.join("\n");
        if text != self.written && write_file(&self.file, text.as_bytes()).is_ok() {
            self.written = text;
        }
    }
}
