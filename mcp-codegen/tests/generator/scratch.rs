//! A crate outside the workspace, in which generated code has only serde and serde_json.

use std::fmt::Write as _;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use mcp_codegen::files;
use serde_json::Value;

/// Answers each line of `TYPE JSON` with `+` and the JSON written back, or `-` and the error.
const PROBE: &str = r#"
fn echo<T: serde::Serialize + serde::de::DeserializeOwned>(json: &str, print: fn(&T) -> String) -> serde_json::Result<String> {
    let streamed = serde_json::from_str::<T>(json).map(|it| {
        assert_eq!(print(&it), serde_json::to_string(&it).unwrap());
        print(&it)
    });
    let buffered = serde_json::from_value::<T>(serde_json::from_str(json)?);
    assert_eq!(streamed.is_ok(), buffered.is_ok(), "text and Value disagree on {json}");
    streamed
}

fn main() {
    for line in std::io::stdin().lines().map(Result::unwrap) {
        let (name, json) = line.split_once(' ').unwrap();
        match dispatch(name, json) {
            Ok(json) => println!("+{json}"),
            Err(error) => println!("-{}", error.to_string().replace('\n', " ")),
        }
    }
}
"#;

pub struct Scratch {
    folder: PathBuf,
}

impl Scratch {
    /// `SERDE_JSON_FEATURES` names more features of serde_json to turn on.
    pub fn new(name: &str) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("generated");
        let scratch = Self {
            folder: folder.join(name),
        };
        let features = std::env::var("SERDE_JSON_FEATURES").unwrap_or_default();
        let features: Vec<_> = features
            .split_whitespace()
            .chain(["float_roundtrip"])
            .collect();
        let manifest = format!(
            "[workspace]\n[package]\nname = {name:?}\nedition = \"2021\"\n\
             [profile.dev]\ndebug = false\nincremental = false\n\
             [dependencies]\nserde = \"1\"\nserde_json = {{ version = \"1\", features = {features:?} }}\n"
        );
        scratch.write("Cargo.toml", &manifest);
        scratch.write("Cargo.lock", include_str!("../../../Cargo.lock"));
        scratch
    }

    /// Leaves an unchanged file alone, so that cargo does not build it again.
    pub fn write(&self, path: &str, text: &str) {
        let path = self.folder.join(path);
        if !files::holds(&path, text) {
            files::write_atomic(&path, text).unwrap();
        }
    }

    /// Writes the program that [`Self::echo`] runs, for types given as `module::Name`.
    pub fn write_probe(&self, modules: &str, types: &[String]) {
        let mut source = format!("{modules}\n{PROBE}\n");
        source +=
            "fn dispatch(name: &str, json: &str) -> serde_json::Result<String> { match name {\n";
        for name in types {
            let module = name.split("::").next().unwrap();
            writeln!(
                source,
                "{name:?} => echo::<{name}>(json, {module}::json::to_string),"
            )
            .unwrap();
        }
        self.write(
            "src/main.rs",
            &(source + "_ => panic!(\"no type {name}\") } }\n"),
        );
    }

    pub fn echo(&self, cases: &[(&str, &Value)]) -> Vec<Result<Value, String>> {
        let line = |(name, json): &(&str, &Value)| format!("{name} {}\n", shuffled(json));
        let input = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&input, cases.iter().map(line).collect::<String>()).unwrap();
        let output = run(self.command(&["run"]).stdin(File::open(&input).unwrap()));
        let answer = |line: &str| match line.split_at(1) {
            ("+", json) => Ok(serde_json::from_str(json).unwrap()),
            (_, error) => Err(error.to_owned()),
        };
        let answers: Vec<_> = output.lines().map(answer).collect();
        assert_eq!(answers.len(), cases.len());
        answers
    }

    /// Demands that clippy and rustdoc find nothing in the library, and that it has no doctest.
    pub fn assert_clean(&self) {
        self.cargo(&["clippy", "--lib", "--", "-Dwarnings", "-Dmissing_docs"]);
        self.cargo(&["rustdoc", "--lib", "--", "-Dwarnings"]);
        let doctests = self.cargo(&["test", "--doc"]);
        assert!(doctests.contains("running 0 tests"), "{doctests}");
    }

    pub fn cargo(&self, arguments: &[&str]) -> String {
        run(&mut self.command(arguments))
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.join(path)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO"));
        command
            .args(arguments)
            .current_dir(&self.folder)
            .env("CARGO_NET_OFFLINE", "true")
            .env("CARGO_TARGET_DIR", self.folder.with_file_name("target"));
        command
    }
}

pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(
        output.status.success(),
        "{command:?}\n{stderr}\n{stdout:.4000}"
    );
    stdout.into_owned()
}

/// JSON text with members in an order of its own, so that a discriminator comes at any position.
fn shuffled(value: &Value) -> String {
    match value {
        Value::Object(members) => {
            let member =
                |(key, value): (&String, _)| format!("{}:{}", Value::from(&**key), shuffled(value));
            let mut members: Vec<_> = members.iter().map(member).collect();
            let seed = members.iter().map(String::len).sum::<usize>();
            fastrand::Rng::with_seed(seed as u64).shuffle(&mut members);
            format!("{{{}}}", members.join(","))
        }
        Value::Array(items) => {
            format!(
                "[{}]",
                items.iter().map(shuffled).collect::<Vec<_>>().join(",")
            )
        }
        scalar => scalar.to_string(),
    }
}
