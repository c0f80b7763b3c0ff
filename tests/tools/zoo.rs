//! A wide family of argument and result types, each with a tool that returns what it is given.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::num::{NonZeroI16, NonZeroU8};

use mcp_lathe::prelude::*;
use mcp_lathe::schemars::JsonSchema;
use mcp_lathe::serde::{Deserialize, Deserializer, Serialize};
use mcp_lathe::serde_json::Value;

#[mcp_type]
struct Point {
    x: i32,
    /// Up from the floor.
    y: Option<u8>,
}

/// How big.
#[mcp_type]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Size {
    /// Fits a hand.
    Small,
    Medium,
    /// Needs a van.
    Large,
}

#[mcp_type]
enum External {
    Unit,
    /// Documented.
    Other,
    Newtype(u8),
    Nested(Point),
    Struct {
        a: bool,
        b: Option<Size>,
    },
}

#[mcp_type]
#[serde(tag = "type", rename_all = "snake_case")]
enum Internal {
    Unit,
    Newtype(Point),
    Struct { a: bool, size: Size },
    Map(BTreeMap<String, u8>),
}

#[mcp_type]
#[serde(tag = "t", content = "c")]
enum Adjacent {
    Unit,
    Newtype(Vec<i8>),
    Struct { a: bool },
}

#[mcp_type]
#[serde(untagged)]
enum Untagged {
    Flag(bool),
    List(Vec<Point>),
    Left { left: u8 },
    Right { right: Size, up: Option<i16> },
}

#[mcp_type]
#[serde(tag = "mode")]
enum Mode {
    Fast,
    Slow { pause: u16 },
}

#[mcp_type]
enum Key {
    Id(u32),
    Name(String),
}

#[mcp_type]
struct Flattened {
    own: bool,
    #[serde(flatten)]
    point: Point,
}

#[mcp_type]
struct FlattenedEnums {
    own: bool,
    #[serde(flatten)]
    mode: Mode,
    #[serde(flatten)]
    key: Key,
}

#[mcp_type]
struct FlattenedOption {
    own: bool,
    #[serde(flatten)]
    mode: Option<Mode>,
}

#[mcp_type]
struct FlattenedMap {
    own: bool,
    #[serde(flatten)]
    rest: BTreeMap<String, i8>,
}

#[mcp_type]
struct Tree {
    label: String,
    children: Vec<Tree>,
    next: Option<Box<Tree>>,
}

#[mcp_type]
#[serde(tag = "op")]
enum Expression {
    Number {
        value: i16,
    },
    Add {
        left: Box<Expression>,
        right: Box<Expression>,
    },
    Not(Negation),
}

#[mcp_type]
struct Negation {
    inner: Box<Expression>,
}

#[mcp_type]
struct Page<T> {
    items: Vec<T>,
    first: Option<T>,
}

/// A length.
#[mcp_type]
struct Metres(#[schemars(range(min = 0.5, max = 250.0))] f64);

#[mcp_type]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Constrained {
    #[schemars(range(min = 1, max = 100))]
    page_size: u32,
    #[schemars(length(min = 1, max = 3))]
    code: Option<String>,
    #[schemars(length(max = 2), inner(regex(pattern = "^[a-z]+$")))]
    words: Vec<String>,
    height: Metres,
    letter: char,
    positive: NonZeroU8,
    nonzero: NonZeroI16,
}

#[mcp_type]
#[serde(default)]
struct Defaults {
    ratio: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    #[serde(skip_deserializing)]
    computed: u8,
    size: Size,
}

impl Default for Defaults {
    fn default() -> Self {
        Self {
            ratio: 0.1,
            note: None,
            computed: 7,
            size: Size::Medium,
        }
    }
}

#[mcp_type]
struct Moment {
    id: uuid::Uuid,
    at: chrono::DateTime<chrono::Utc>,
    day: Option<chrono::NaiveDate>,
    host: std::net::Ipv4Addr,
}

#[mcp_type]
struct Range {
    from: u8,
    to: u8,
    step: Option<NonZeroU8>,
}

#[mcp_type]
struct Window {
    name: String,
    #[serde(flatten)]
    range: Option<Range>,
}

/// Each variant would take the ones after it, if it came first.
#[mcp_type]
#[serde(untagged)]
enum Location {
    Column {
        path: String,
        line: u32,
        column: u32,
    },
    Line {
        path: String,
        line: u32,
    },
    File {
        path: String,
    },
    Path(String),
}

#[mcp_type]
#[serde(untagged, deny_unknown_fields)]
enum Strict {
    Nothing {},
    File { path: String },
    Line { path: String, line: u32 },
}

#[mcp_type]
#[serde(
    tag = "kind",
    rename_all = "kebab-case",
    rename_all_fields = "camelCase"
)]
enum Buffered {
    ById {
        row_counts: BTreeMap<u64, f64>,
    },
    Ratio {
        of_whole: f64,
        at_least: Option<f64>,
    },
    Nested(Window),
    Empty {},
}

/// With `#[serde(untagged)]` on its last variant.
#[mcp_type]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum PartlyTagged {
    #[serde(alias = "none")]
    NoLimit,
    AtMost(u16),
    Between(u8, i8),
    #[serde(untagged)]
    Exactly(u32),
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

#[mcp_type]
struct Patch {
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    title: Option<Option<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    labels: Vec<Size>,
    #[serde(rename = "type", alias = "kind")]
    kind: Wrapper,
    #[serde(skip)]
    _cache: u8,
}

#[mcp_type]
#[serde(transparent)]
struct Wrapper {
    inner: Even,
}

#[mcp_type]
#[derive(Clone)]
#[serde(try_from = "u16", into = "u16")]
#[schemars(extend("multipleOf" = 2))]
struct Even(u16);

impl TryFrom<u16> for Even {
    type Error = &'static str;

    fn try_from(number: u16) -> Result<Self, Self::Error> {
        number
            .is_multiple_of(2)
            .then_some(Self(number))
            .ok_or("it is odd")
    }
}

impl From<Even> for u16 {
    fn from(even: Even) -> Self {
        even.0
    }
}

/// Patterns of the `regex` crate that JavaScript would refuse or read otherwise.
#[mcp_type]
struct Words {
    #[schemars(regex(pattern = "(?i)^[a-z]+$"))]
    any_case: String,
    #[schemars(regex(pattern = r"\A[[:alpha:]&&[^x]]{1,5}\z"))]
    not_x: Option<String>,
    #[schemars(regex(pattern = r"^(?P<word>[a-m]+)(\-\d+)?$"))]
    numbered: Option<String>,
}

/// Derived without our macro.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(crate = "mcp_lathe::serde")]
#[schemars(crate = "mcp_lathe::schemars")]
struct Plain {
    #[serde(alias = "place")]
    at: Location,
    unit: (),
    pair: (f64, Option<Size>),
}

macro_rules! echoes {
    ($($name:ident: $type:ty,)*) => {
        $(
            /// Returns its argument.
            #[mcp_tool(read_only)]
            async fn $name(value: $type) -> Json<$type> {
                Json(value)
            }
        )*

        /// Each tool, with what serde alone makes of a value of its type.
        pub fn all() -> Vec<(&'static str, fn(&str) -> Option<Value>)> {
            vec![$((stringify!($name), |text| {
                let value: $type = mcp_lathe::serde_json::from_str(text).ok()?;
                mcp_lathe::serde_json::to_string(&value).ok()?.parse().ok()
            })),*]
        }

        pub fn tools() -> Vec<mcp_lathe::Item> {
            tools![$($name),*, paged, sets].into_iter().collect()
        }
    };
}

echoes! {
    point: Point,
    unit_enum: Size,
    external: Vec<External>,
    internal: Vec<Internal>,
    adjacent: Vec<Adjacent>,
    untagged: Vec<Untagged>,
    flattened: Flattened,
    flattened_enums: FlattenedEnums,
    flattened_option: FlattenedOption,
    flattened_map: FlattenedMap,
    tree: Tree,
    expression: Expression,
    generic: Page<Page<Size>>,
    constrained: Constrained,
    defaults: Defaults,
    moment: Moment,
    options: Vec<Option<External>>,
    result: Page<Result<Point, Size>>,
    array: [i16; 3],
    set: BTreeSet<u8>,
    map: BTreeMap<String, Point>,
    map_by_number: BTreeMap<u64, bool>,
    any: Vec<Value>,
    tuple: (u8, Point),
    doubles: Vec<f64>,
    window: Window,
    locations: Vec<Location>,
    strict: Vec<Strict>,
    buffered: Vec<Buffered>,
    partly_tagged: Vec<PartlyTagged>,
    patch: Patch,
    words: Words,
    plain: Plain,
}

/// Pages through rows.
#[mcp_tool(read_only)]
async fn paged(
    /// # of rows, as [the rules](crate::Key) allow.
    #[arg(default = 10)]
    #[schemars(range(min = 1, max = 100))]
    limit: u32,
    #[arg(default = Some(2))]
    #[schemars(range(max = 7))]
    depth: Option<u8>,
    #[schemars(length(max = 4), inner(length(min = 2), regex(pattern = "^[a-z]+$")))] tags: Vec<
        String,
    >,
) -> String {
    format!("{limit} {depth:?} {tags:?}")
}

/// Has defaults that Rust keeps in a new order in each process.
#[mcp_tool(read_only, meta = r#"{"z": 1.50, "a": 1e2}"#)]
async fn sets(
    #[arg(default = ('a'..='k').collect::<HashSet<_>>())] letters: HashSet<char>,
    #[arg(default = ('a'..='k').zip(1..).collect::<HashMap<_, _>>())] ranks: HashMap<char, u8>,
) -> usize {
    letters.len() + ranks.len()
}
