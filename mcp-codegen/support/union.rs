/// The kind of a type that may accept more than one JSON type.
pub const ANY: &str = "a listed value";

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => <()>::KIND,
        Value::Bool(_) => bool::KIND,
        Value::Number(_) => Number::KIND,
        Value::String(_) => String::KIND,
        Value::Array(_) => Vec::<()>::KIND,
        Value::Object(_) => Map::KIND,
    }
}

/// One variant of a union, and the function that reads it.
pub struct Variant<F> {
    pub kind: &'static str,
    pub layout: &'static Layout,
    pub fits: fn(&Value) -> bool,
    pub read: F,
}

type ReadMembers<'de, A, T> = fn(&mut Members<'de, A>) -> Result<T, <A as MapAccess<'de>>::Error>;

/// Reads a union of objects. Once `tag` has named the variant, the rest is not buffered.
pub fn choose_object<'de, A: MapAccess<'de>, T, const N: usize>(
    members: &mut Members<'de, A>,
    tag: Option<(&str, [Constant; N])>,
    variants: &[Variant<ReadMembers<'de, A, T>>; N],
) -> Result<T, A::Error> {
    let mut buffered = Vec::new();
    while let Some(key) = members.key()? {
        if let Some((name, values)) = tag.as_ref().filter(|tag| tag.0 == key) {
            let Variant { layout, read, .. } = &variants[members.next(name, OneOf(values))?];
            members.seen = layout.constant(name).map_or(0, |index| 1 << index);
            buffered.extend(members.buffered.by_ref());
            members.buffered = buffered.into_iter();
            return read(members);
        }
        let value: Value = members.next(&key, Seed(PhantomData))?;
        buffered.push((key, value));
    }
    let member = |name: &str| {
        buffered
            .iter()
            .rfind(|found| found.0 == name)
            .map(|found| &found.1)
    };
    let layouts = variants
        .iter()
        .map(|variant| variant.layout)
        .enumerate()
        .collect();
    let order = rank(layouts, &member)?;
    if let [only] = order[..] {
        return (variants[only].read)(&mut Members::new(buffered, None));
    }
    first_match(
        &order,
        buffered.into_iter().collect(),
        variants,
        |read, value| read(&mut Members::of(value)),
    )
}

type ReadValue<T> = fn(Value) -> serde_json::Result<T>;

/// Reads a union that is not all objects.
pub fn choose_value<T>(value: Value, variants: &[Variant<ReadValue<T>>]) -> serde_json::Result<T> {
    let found = kind(&value);
    let fits = |index: &usize| [found, ANY].contains(&variants[*index].kind);
    let mut fitting = (0..variants.len()).filter(fits).peekable();
    let Some(first) = fitting.next() else {
        let mut kinds: Vec<_> = variants.iter().map(|variant| variant.kind).collect();
        kinds.dedup();
        return Err(wrong_kind(&kinds.join(" or "), &value));
    };
    if fitting.peek().is_none() {
        return (variants[first].read)(value);
    }
    let layouts = [first]
        .into_iter()
        .chain(fitting)
        .map(|index| (index, variants[index].layout));
    let order = rank(layouts.collect(), &|name| value.get(name))?;
    first_match(&order, value, variants, |read, value| read(value))
}

/// Lists the variants whose constants and required members are there, the most specific first.
///
/// If there are none, it lists the closest match, whose error will say what is missing.
fn rank<'a, E: de::Error>(
    layouts: Vec<(usize, &Layout)>,
    member: &dyn Fn(&str) -> Option<&'a Value>,
) -> Result<Vec<usize>, E> {
    let present = |names: &[&str]| names.iter().filter(|name| member(name).is_some()).count();
    let (mut ranked, mut refused) = (Vec::new(), Vec::new());
    for (index, layout) in layouts {
        let mut met = present(layout.required);
        let mut lacking = layout.required.len() - met;
        let refusals = refused.len();
        for &(name, constant, implied) in layout.constants {
            match member(name) {
                Some(found) if constant.matches(found) => met += 1,
                Some(found) => refused.push((name, constant, found)),
                None => lacking += usize::from(!implied),
            }
        }
        if refused.len() == refusals {
            let fit = std::cmp::Reverse((met, present(layout.optional)));
            ranked.push((lacking > 0, fit, lacking, index));
        }
    }
    if let (true, Some(&(name, _, found))) = (ranked.is_empty(), refused.first()) {
        let expected: Vec<_> = refused
            .iter()
            .filter(|it| it.0 == name)
            .map(|it| it.1)
            .collect();
        return Err(at(name, &mismatch(&expected, found)));
    }
    ranked.sort_unstable();
    ranked.truncate(ranked.iter().filter(|rank| !rank.0).count().max(1));
    Ok(ranked.iter().map(|rank| rank.3).collect())
}

/// Returns the first variant that can be read, or else the error with the deepest path.
fn first_match<F, T, E: de::Error>(
    order: &[usize],
    value: Value,
    variants: &[Variant<F>],
    read: impl Fn(&F, Value) -> Result<T, E>,
) -> Result<T, E> {
    let candidates = || order.iter().map(|index| &variants[*index]);
    if let Some(variant) = candidates().find(|variant| (variant.fits)(&value)) {
        return read(&variant.read, value);
    }
    let errors = candidates()
        .rev()
        .filter_map(|variant| read(&variant.read, value.clone()).err());
    let depth = |error: &E| {
        error
            .to_string()
            .split(": ")
            .next()
            .map(|path| path.matches('/').count())
    };
    Err(errors
        .max_by_key(depth)
        .unwrap_or_else(|| E::custom("no variant fits")))
}

/// Implements `Serialize` and `Deserialize` for a union.
macro_rules! __wire_union {
    ($type:ident by $tag:literal $($value:literal => $variant:ident($inner:ty),)*) => {
        wire::union!(@objects $type Some(($tag, [$(wire::Constant::Text($value)),*])), $($variant($inner))*);
    };
    ($type:ident by members $($variant:ident($inner:ty),)*) => {
        wire::union!(@objects $type None, $($variant($inner))*);
    };
    ($type:ident by kind $($variant:ident($inner:ty),)*) => {
        impl wire::Wire for $type {
            const KIND: &'static str = wire::ANY;

            fn read<'de, D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                let value = serde::Deserialize::deserialize(source)?;
                wire::Wire::take(value).map_err(serde::de::Error::custom)
            }

            #[inline]
            fn take(value: serde_json::Value) -> serde_json::Result<Self> {
                wire::choose_value(value, &[$(
                    wire::union!(@variant $inner, |value| wire::Wire::take(value).map(Self::$variant))
                ),*])
            }

            wire::union!(@common $($variant($inner))*);
        }

        wire::union!(@serde $type $($variant)*);
    };
    (@objects $type:ident $tag:expr, $($variant:ident($inner:ty))*) => {
        impl wire::Wire for $type {
            fn from_members<'de, A: serde::de::MapAccess<'de>>(members: &mut wire::Members<'de, A>) -> Result<Self, A::Error> {
                wire::choose_object(members, $tag, &[$(
                    wire::union!(@variant $inner, |members| wire::Wire::from_members(members).map(Self::$variant))
                ),*])
            }

            wire::union!(@common $($variant($inner))*);
        }

        wire::union!(@serde $type $($variant)*);
    };
    (@variant $inner:ty, $read:expr) => {
        wire::Variant {
            kind: <$inner as wire::Wire>::KIND,
            layout: <$inner as wire::Wire>::LAYOUT,
            fits: <$inner as wire::Wire>::fits,
            read: $read,
        }
    };
    (@common $($variant:ident($inner:ty))*) => {
        #[inline]
        fn fits(value: &serde_json::Value) -> bool {
            $(<$inner as wire::Wire>::fits(value))||*
        }

        #[inline]
        fn print(&self, out: &mut String) {
            match self {
                $(Self::$variant(inner) => wire::Wire::print(inner, out),)*
            }
        }
    };
    (@serde $type:ident $($variant:ident)*) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, sink: S) -> Result<S::Ok, S::Error> {
                match self {
                    $(Self::$variant(inner) => serde::Serialize::serialize(inner, sink),)*
                }
            }
        }

        wire::deserialize!($type);
    };
}

pub(crate) use __wire_union as union;
