//! Keeps the committed SPIR-V in step with the GLSL.
//!
//! shaderc is slow to build and needs cmake, so an ordinary build only checks that the sources are
//! the ones the SPIR-V was made from. The feature `compile-shaders` makes it afresh.

use std::fs;
use std::path::{Path, PathBuf};

const SOURCE_FOLDERS: [&str; 2] = ["shaders", "shaders/include"];
const FINGERPRINT_FILE: &str = "shaders/spirv/fingerprint";

fn main() {
    println!("cargo::rerun-if-changed=shaders");
    let sources = source_files();
    let fingerprint = format!("{:016x}", fingerprint(&sources));

    #[cfg(feature = "compile-shaders")]
    {
        compile::all(&sources);
        compile::write_if_changed(Path::new(FINGERPRINT_FILE), fingerprint.as_bytes());
    }

    if fs::read_to_string(FINGERPRINT_FILE).unwrap_or_default().trim() != fingerprint {
        println!("cargo::error=shaders/spirv is older than the GLSL: run scripts/compile-shaders.sh");
    }
    println!("cargo::rustc-env=SHADER_FINGERPRINT={fingerprint}");

    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it"));
    for path in sources.iter().filter(|path| extension(path) == "comp") {
        let table = folder.join(path.file_name().expect("it is a file")).with_extension("rs");
        fs::write(table, format!("&{:?}", constant_ids(path))).expect("cargo's folder can be written");
    }
}

/// The names and ids of a shader's specialization constants, so that Rust can set them by name.
fn constant_ids(path: &Path) -> Vec<(String, u32)> {
    let mut ids = Vec::new();
    for line in read_source(path).lines() {
        let words: Vec<&str> =
            line.split([' ', '(', ')', ',', '"']).filter(|word| !word.is_empty()).collect();
        let id = |text: &str| text.parse().expect("an id is a number");
        match words[..] {
            ["#include", name] => ids.extend(constant_ids(&path.with_file_name(name))),
            ["layout", "constant_id", "=", number, "const", _, name, ..] => {
                ids.push((name.into(), id(number)))
            }
            _ => ids.extend(words.array_windows().filter_map(|[name, _, number]| {
                let axis = name.strip_prefix("local_size_")?.strip_suffix("_id")?;
                Some((format!("WORKGROUP_{}", axis.to_uppercase()), id(number)))
            })),
        }
    }
    ids
}

fn source_files() -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = SOURCE_FOLDERS
        .iter()
        .flat_map(|folder| fs::read_dir(folder).expect("the shader folders are part of the package"))
        .map(|entry| entry.expect("a shader folder can be listed").path())
        .filter(|path| matches!(extension(path), "comp" | "glsl"))
        .collect();
    files.sort();
    files
}

fn extension(path: &Path) -> &str {
    path.extension().and_then(|extension| extension.to_str()).unwrap_or("")
}

/// Git may have changed the line endings on checkout.
fn read_source(path: &Path) -> String {
    let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    text.replace('\r', "")
}

/// FNV-1a, because the standard library's hash may change between Rust releases.
fn fingerprint(sources: &[PathBuf]) -> u64 {
    let bytes = sources.iter().flat_map(|path| read_source(path).into_bytes());
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

#[cfg(feature = "compile-shaders")]
mod compile {
    use super::*;
    use shaderc::{
        CompileOptions, Compiler, EnvVersion, OptimizationLevel, ResolvedInclude, ShaderKind, TargetEnv,
    };

    /// Compiles each shader once for every word of its `// builds:` line, with that word defined.
    pub fn all(sources: &[PathBuf]) {
        let compiler = Compiler::new().expect("shaderc starts");
        for path in sources.iter().filter(|path| extension(path) == "comp") {
            let source = read_source(path);
            let name = path.file_stem().expect("it has an extension").to_string_lossy();
            let builds = source.lines().find_map(|line| line.strip_prefix("// builds:"));
            for build in builds.unwrap_or_else(|| panic!("{name} has no builds line")).split_whitespace() {
                let file = path.to_string_lossy();
                match compiler.compile_into_spirv(
                    &source,
                    ShaderKind::Compute,
                    &file,
                    "main",
                    Some(&options(build)),
                ) {
                    Ok(spirv) => {
                        let target = PathBuf::from(format!("shaders/spirv/{name}.{build}.spv"));
                        let words = with_exact_fmas(spirv.as_binary());
                        let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
                        write_if_changed(&target, &bytes);
                    }
                    Err(error) => error.to_string().lines().for_each(|line| println!("cargo::error={line}")),
                }
            }
        }
    }

    fn options(build: &str) -> CompileOptions<'static> {
        let mut options = CompileOptions::new().expect("shaderc starts");
        options.set_target_env(TargetEnv::Vulkan, EnvVersion::Vulkan1_2 as u32);
        options.set_optimization_level(OptimizationLevel::Performance);
        options.set_warnings_as_errors();
        options.add_macro_definition(&build.to_uppercase(), None);
        options.set_include_callback(|name, _, includer, _| {
            let path = Path::new(includer).with_file_name(name);
            Ok(ResolvedInclude { content: read_source(&path), resolved_name: path.to_string_lossy().into() })
        });
        options
    }

    /// Marks each `fma()` `NoContraction`, which GLSL's `precise` does only for operators. Unmarked,
    /// a chain of them is regrouped by NVIDIA's compiler, at a cost in additions and registers.
    fn with_exact_fmas(module: &[u32]) -> Vec<u32> {
        const HEADER_WORDS: usize = 5;
        const OP_EXT_INST: u32 = 12;
        const OP_DECORATE: u32 = 71;
        const FMA: u32 = 50;
        const NO_CONTRACTION: u32 = 42;

        // An instruction's first word holds its length and its opcode.
        let next = |&at: &usize| Some(at + (module[at] >> 16) as usize).filter(|&at| at < module.len());
        let find = |opcode: u32| {
            std::iter::successors(Some(HEADER_WORDS), next).filter(move |&at| module[at] & 0xffff == opcode)
        };
        let fmas = find(OP_EXT_INST).filter(|&at| module[at + 4] == FMA).map(|at| module[at + 2]);
        let marks: Vec<u32> = fmas.flat_map(|id| [3 << 16 | OP_DECORATE, id, NO_CONTRACTION]).collect();
        let (before, after) = module.split_at(find(OP_DECORATE).next().expect("bindings are decorations"));
        [before, &marks, after].concat()
    }

    /// Leaves an unchanged file's date alone, or cargo would run this script on every build.
    pub fn write_if_changed(path: &Path, bytes: &[u8]) {
        if fs::read(path).ok().as_deref() != Some(bytes) {
            fs::write(path, bytes).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        }
    }
}
