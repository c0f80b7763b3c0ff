//! Showing a result's text, and saving what is not text.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_lathe::types::CallToolResult;
use serde_json::json;

use crate::cli::live::catalogue::text;
use crate::cli::live::paint::eprint_line;
use crate::cli::output::{print, printable};

/// The server chooses the MIME type, so only harmless types get their usual extension.
const EXTENSIONS: [(&str, &str); 12] = [
    ("application/gzip", "gz"),
    ("application/json", "json"),
    ("application/pdf", "pdf"),
    ("application/zip", "zip"),
    ("audio/mpeg", "mp3"),
    ("audio/ogg", "ogg"),
    ("audio/wav", "wav"),
    ("image/gif", "gif"),
    ("image/jpeg", "jpg"),
    ("image/png", "png"),
    ("image/webp", "webp"),
    ("text/plain", "txt"),
];

pub fn show(result: &CallToolResult, tool: &str, folder: &Path, only_save: bool) -> Result<()> {
    let mut texts = Vec::new();
    let mut saved = Ok(());
    for block in result.content.iter().map(|block| json!(block)) {
        let part = block.get("resource").unwrap_or(&block);
        if let Some(words) = part["text"].as_str() {
            texts.push(words.to_owned());
        } else if let Some(data) = part["data"].as_str().or(part["blob"].as_str()) {
            // The tool has already run, so the other blocks are still shown if one cannot be saved.
            saved = saved.and(save(data, text(&part["mimeType"]), tool, folder));
        } else {
            texts.push(format!("{} <{}>", text(&part["name"]), text(&part["uri"])));
        }
    }
    if texts.is_empty()
        && let Some(structured) = &result.structured_content
    {
        texts.push(format!("{structured:#}"));
    }
    if !only_save && !texts.is_empty() {
        let lines = texts.iter().flat_map(|text| text.lines());
        print(&printable(&Vec::from_iter(lines).join("\n")))?;
    }
    saved
}

fn save(data: &str, kind: &str, tool: &str, folder: &Path) -> Result<()> {
    let bytes = BASE64_STANDARD.decode(String::from_iter(data.split_ascii_whitespace()));
    let bytes = bytes.context("the result holds binary content that is not base64")?;
    let extension = EXTENSIONS
        .iter()
        .find(|(known, _)| kind.starts_with(known))
        .map_or("bin", |known| known.1);
    let stem = tool.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let (stem, folder) = (format!("{stem:.100}"), folder.join("."));
    let path = write_new(&bytes, &std::path::absolute(&folder)?, &stem, extension)
        .with_context(|| format!("cannot save to {}", folder.display()))?;
    let (path, size) = (path.display(), bytes.len());
    eprint_line(&format!("saved {path} ({kind}, {size} bytes)"));
    Ok(())
}

/// Writes a whole file under the first free name.
fn write_new(bytes: &[u8], folder: &Path, stem: &str, extension: &str) -> Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    draft.write_all(bytes)?;
    let mut number = 0;
    loop {
        number += 1;
        let path = folder.join(format!("{stem}-{number}.{extension}"));
        match draft.persist_noclobber(&path) {
            Ok(_) => return Ok(path),
            Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => draft = taken.file,
            Err(failure) => return Err(failure.error.into()),
        }
    }
}
