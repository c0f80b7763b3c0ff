//! Newline-delimited messages of bounded size.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt};

const READ_SIZE: usize = 64 * 1024;

/// Drops the byte order mark and white space that may surround a message.
pub(crate) fn trim(message: &[u8]) -> &[u8] {
    message
        .strip_prefix(b"\xEF\xBB\xBF")
        .unwrap_or(message)
        .trim_ascii()
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Line<'a> {
    /// A line that is not blank, after [`trim`].
    Message(&'a [u8]),
    /// A line over the limit. It is reported as soon as it passes the limit, and its rest is skipped.
    TooLong,
}

/// Splits a stream into lines: alternate [`fill`](Self::fill) with draining [`next`](Self::next).
pub(crate) struct LineReader<R> {
    reader: R,
    limit: usize,
    buffer: Vec<u8>,
    /// Where the next line starts.
    start: usize,
    /// No newline stands between `start` and here.
    searched: usize,
    skipping: bool,
    ended: bool,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    pub fn new(reader: R, limit: usize) -> Self {
        Self {
            reader,
            limit,
            buffer: Vec::new(),
            start: 0,
            searched: 0,
            skipping: false,
            ended: false,
        }
    }

    /// Reads once, and is safe to cancel. `false` is the end of input.
    pub async fn fill(&mut self) -> io::Result<bool> {
        if self.ended {
            return Ok(false);
        }
        self.buffer.drain(..self.start);
        self.searched -= std::mem::take(&mut self.start);
        if self.buffer.is_empty() {
            self.buffer.shrink_to(16 * READ_SIZE);
        }
        self.buffer.reserve(READ_SIZE);
        if self.reader.read_buf(&mut self.buffer).await? == 0 {
            // The last line needs no newline.
            self.buffer.push(b'\n');
            self.ended = true;
        }
        Ok(true)
    }

    /// The next line among those already read.
    pub fn next(&mut self) -> Option<Line<'_>> {
        while let Some(offset) = memchr::memchr(b'\n', &self.buffer[self.searched..]) {
            let line = self.start..self.searched + offset;
            self.start = line.end + 1;
            self.searched = self.start;
            if std::mem::take(&mut self.skipping) {
                continue;
            }
            if line.len() > self.limit {
                return Some(Line::TooLong);
            }
            if !trim(&self.buffer[line.clone()]).is_empty() {
                return Some(Line::Message(trim(&self.buffer[line])));
            }
        }
        self.searched = self.buffer.len();
        let newly_over = !self.skipping && self.searched - self.start > self.limit;
        self.skipping |= newly_over;
        if self.skipping {
            self.start = self.searched;
        }
        newly_over.then_some(Line::TooLong)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn lines_come_out_clean_wherever_reads_split_them() {
        let input = b"\xEF\xBB\xBFone\r\n\n \r\nthis line is too long\ntwo\nlast";
        for split in 0..input.len() {
            let (head, tail) = input.split_at(split);
            let mut reader = LineReader::new(head.chain(tail), 10);
            let mut lines = Vec::new();
            while reader.fill().await.unwrap() {
                while let Some(line) = reader.next() {
                    lines.push(match line {
                        Line::Message(text) => String::from_utf8(text.to_vec()).unwrap(),
                        Line::TooLong => "(too long)".into(),
                    });
                }
            }
            assert_eq!(lines, ["one", "(too long)", "two", "last"]);
        }
    }
}
