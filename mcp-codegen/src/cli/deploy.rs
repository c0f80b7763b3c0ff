//! What `mcp-codegen new --deploy` adds to a project.

use std::path::{Path, PathBuf};

use anyhow::ensure;

const FILES: [(&str, &str); 4] = [
    ("Dockerfile", template!("deploy/Dockerfile")),
    (".dockerignore", template!("deploy/dockerignore")),
    ("compose.yaml", template!("deploy/compose.yaml")),
    ("nginx.conf", template!("deploy/nginx.conf")),
];

/// Text that is appended to files which every project has.
const APPENDED: [(&str, &str); 2] = [
    ("README.md", template!("deploy/README.md")),
    (".gitignore", "/.env\n"),
];

/// The value of the dependency in a manifest, with the features that a fleet needs.
pub fn with_features(dependency: &str) -> String {
    const FEATURES: &str = r#"features = ["auth", "redis"]"#;
    match dependency.strip_suffix(" }") {
        Some(table) => format!("{table}, {FEATURES} }}"),
        None => format!("{{ version = {dependency}, {FEATURES} }}"),
    }
}

/// `checkout` is where the manifest looks for mcp-lathe, so the image needs a copy at the same path.
pub fn add(
    files: &mut Vec<(PathBuf, String)>,
    dir: &Path,
    name: &str,
    checkout: Option<&Path>,
) -> anyhow::Result<()> {
    let (mut copy, mut context) = (String::new(), String::new());
    if let Some(checkout) = checkout {
        let path = std::path::absolute(checkout)?.display().to_string();
        // Dockerfiles and compose files each expand these in their own way, even inside quotes.
        ensure!(
            !path.contains(|c: char| c.is_control() || "$\\\"'".contains(c)),
            "a Dockerfile cannot name the checkout at {path}; use --lathe-git with --deploy"
        );
        copy = format!("COPY --from=lathe [\".\", \"{path}\"]\n");
        context = format!("\n    additional_contexts:\n      lathe: \"{path}\"");
    }
    for (file, ending) in APPENDED {
        if let Some((_, text)) = files.iter_mut().find(|(path, _)| *path == dir.join(file)) {
            text.push_str(ending);
        }
    }
    files.extend(FILES.map(|(file, template)| {
        let text = template.replace("{{name}}", name);
        let text = match file {
            "Dockerfile" => text.replace("{{checkout}}", &copy),
            _ => text.replace("{{context}}", &context),
        };
        (dir.join(file), text)
    }));
    Ok(())
}
