/// Where the members of an object go.
pub trait Sink {
    type Done;

    /// `literal` is the name as Rust source, or empty.
    fn entry<T: Print>(&mut self, name: &str, literal: &str, value: &T);
    fn end(self) -> Self::Done;
}

/// What can be written: a type or a constant.
pub trait Print: Serialize {
    fn print_to(&self, out: &mut String);
}

impl<T: Wire> Print for T {
    #[inline]
    fn print_to(&self, out: &mut String) {
        self.print(out);
    }
}

/// Writes members to a serde serializer, and keeps the first error.
pub struct SerdeSink<M: SerializeMap>(pub M, pub Result<(), M::Error>);

impl<M: SerializeMap> Sink for SerdeSink<M> {
    type Done = Result<M::Ok, M::Error>;

    #[inline]
    fn entry<T: Print>(&mut self, name: &str, _: &str, value: &T) {
        if self.1.is_ok() {
            self.1 = self.0.serialize_entry(name, value);
        }
    }

    fn end(self) -> Self::Done {
        self.1?;
        self.0.end()
    }
}

/// Writes members straight to JSON text.
pub struct TextSink<'a>(&'a mut String);

impl<'a> TextSink<'a> {
    #[inline]
    pub fn open(out: &'a mut String) -> Self {
        out.push('{');
        Self(out)
    }
}

impl Sink for TextSink<'_> {
    type Done = ();

    #[inline]
    fn entry<T: Print>(&mut self, name: &str, literal: &str, value: &T) {
        // A Rust literal that has no escapes is JSON already.
        if literal.len() == name.len() + 2 {
            self.0.push_str(literal);
        } else {
            print_text(name, self.0);
        }
        self.0.push(':');
        value.print_to(self.0);
        self.0.push(',');
    }

    #[inline]
    fn end(self) {
        close('}', self.0);
    }
}

/// Writes the declared members of an object, and then its extra ones.
pub struct ObjectWriter<'a, S, X> {
    sink: S,
    extra: &'a X,
    /// Declared members that `extra` holds too, and must not write a second time.
    written: Vec<&'static str>,
}

impl<'a, S: Sink, X: Extra> ObjectWriter<'a, S, X> {
    #[inline]
    pub fn new(sink: S, extra: &'a X) -> Self {
        Self {
            sink,
            extra,
            written: Vec::new(),
        }
    }

    #[inline]
    pub fn member<T: Print>(&mut self, name: &'static str, literal: &str, value: &T) {
        self.sink.entry(name, literal, value);
        if self.extra.has(name) {
            self.written.push(name);
        }
    }

    #[inline]
    pub fn optional<T: Print>(&mut self, name: &'static str, literal: &str, value: &Option<T>) {
        if let Some(value) = value {
            self.member(name, literal, value);
        }
    }

    #[inline]
    pub fn end(mut self) -> S::Done {
        for (key, value) in self.extra.entries() {
            if !self.written.contains(&key.as_str()) {
                self.sink.entry(key, "", value);
            }
        }
        self.sink.end()
    }
}

/// Puts a closing bracket in place of the comma after the last item.
#[inline]
fn close(bracket: char, out: &mut String) {
    if out.ends_with(',') {
        out.truncate(out.len() - 1);
    }
    out.push(bracket);
}

fn print_value(value: &Value, out: &mut String) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
        Value::Number(number) => print_display(number, out),
        Value::String(text) => print_text(text, out),
        Value::Array(items) => items.print(out),
        Value::Object(members) => members.print(out),
    }
}

fn print_display(number: &dyn fmt::Display, out: &mut String) {
    // Writing to a string cannot fail.
    let _ = write!(out, "{number}");
}

fn print_text(mut text: &str, out: &mut String) {
    out.reserve(text.len() + 2);
    out.push('"');
    loop {
        let (plain, rest) = text.split_at(plain_length(text.as_bytes()));
        out.push_str(plain);
        match rest.as_bytes().first() {
            None => return out.push('"'),
            Some(b'"') => out.push_str("\\\""),
            Some(b'\\') => out.push_str("\\\\"),
            Some(b'\n') => out.push_str("\\n"),
            Some(b'\r') => out.push_str("\\r"),
            Some(b'\t') => out.push_str("\\t"),
            Some(0x08) => out.push_str("\\b"),
            Some(0x0c) => out.push_str("\\f"),
            Some(byte) => print_display(&format_args!("\\u{byte:04x}"), out),
        }
        text = &rest[1..];
    }
}

/// How many bytes at the start need no escape. It tests eight at a time, where serde_json tests one.
#[inline]
fn plain_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    while let Some(chunk) = bytes[length..].first_chunk() {
        match plain_start(*chunk) {
            8 => length += 8,
            plain => return length + plain,
        }
    }
    match bytes.last_chunk() {
        Some(chunk) => bytes.len() - 8 + plain_start(*chunk),
        None => bytes
            .iter()
            .take_while(|byte| !matches!(byte, ..b' ' | b'"' | b'\\'))
            .count(),
    }
}

#[inline]
fn plain_start(chunk: [u8; 8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    let word = u64::from_le_bytes(chunk);
    // Sets the top bit of the first byte that is below the limit.
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
    let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    (below(word, 0x20) | equal(b'"') | equal(b'\\')).trailing_zeros() as usize / 8
}
