//! The memory limit of a container or a batch job on Linux.
//!
//! Such a limit refuses no allocation. The process is killed once it has written to too much.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// For each version of control groups: the controller's name, its file for the limit, and its count of
/// the memory that cannot be reclaimed.
const VERSIONS: [[&str; 3]; 2] =
    [["", "memory.max", "anon "], ["memory", "memory.limit_in_bytes", "total_rss "]];
/// Version 1 states "no limit" as a number above this.
const NO_LIMIT: u64 = 1 << 60;

struct Limit {
    bytes: u64,
    statistics: PathBuf,
    counter: &'static str,
}

/// The limits of the groups that `membership` names, and of those that enclose them.
fn limits(root: &Path, membership: &str) -> Vec<Limit> {
    let mut limits = Vec::new();
    for (controllers, group) in membership.lines().filter_map(|line| line.split_once(':')?.1.split_once(":/"))
    {
        let version = VERSIONS.iter().find(|version| controllers.split(',').any(|name| name == version[0]));
        let Some(&[controller, file, counter]) = version else { continue };
        // A container sees its own group at the root, whatever that is called outside.
        limits.extend(Path::new(group).ancestors().filter_map(|group| {
            let folder = root.join(controller).join(group);
            let bytes = std::fs::read_to_string(folder.join(file)).ok()?.trim().parse().ok()?;
            (bytes < NO_LIMIT).then(|| Limit { bytes, statistics: folder.join("memory.stat"), counter })
        }));
    }
    limits
}

fn room_within(limits: &[Limit]) -> Option<u64> {
    let room = |limit: &Limit| {
        let statistics = std::fs::read_to_string(&limit.statistics).unwrap_or_default();
        let used = statistics.lines().find_map(|line| line.strip_prefix(limit.counter)?.parse().ok());
        limit.bytes.saturating_sub(used.unwrap_or(0))
    };
    limits.iter().map(room).min()
}

/// How many more bytes this process may use, if its group has a limit.
pub(super) fn room() -> Option<u64> {
    static LIMITS: LazyLock<Vec<Limit>> = LazyLock::new(|| {
        limits("/sys/fs/cgroup".as_ref(), &std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default())
    });
    room_within(&LIMITS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_limit_of_either_version_counts_less_what_is_in_use() {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in [
            ("memory.max", "max\n"),
            ("job/memory.max", "1000\n"),
            ("job/memory.stat", "anon 300\nfile 600\nanon_thp 5\n"),
            ("job/step/memory.max", "900\n"),
            ("memory/memory.limit_in_bytes", "500\n"),
            ("memory/memory.stat", "rss 1\ntotal_rss 100\n"),
        ] {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).and(std::fs::write(&path, text)).unwrap();
        }
        let room = |membership| room_within(&limits(root.path(), membership));
        assert_eq!(room("0::/job/step\n"), Some(700));
        assert_eq!(room("5:cpu,cpuacct:/docker/1f\n4:memory:/docker/1f\n"), Some(400));
        assert_eq!(room("0::/\n"), None);
    }
}
