//! Lifts each inline struct and enum into a definition with a descriptive name. Equal ones
//! share it.

use std::collections::{BTreeSet, HashMap};

use heck::ToSnakeCase;

use crate::Error;
use crate::generate::names::{self, Namespace};
use crate::generate::shape::{
    Definition, Definitions, Description, Object, Origin, Shape, discriminator,
};

/// Inline shapes share a type if this is equal: the shape, and what it is used as.
type SharingKey = (Shape, String);

/// A place where an inline shape stands.
struct UseSite {
    parent: String,
    member: Option<String>,
    /// What is added to the parent's name.
    suffix: String,
    prose: Description,
}

pub fn run(definitions: &mut Definitions) -> Result<(), Error> {
    let mut namespace = Namespace::with(definitions.keys());
    let named = reusable_definitions(definitions);
    let mut lifted: HashMap<SharingKey, String> = HashMap::new();
    // Level by level, since a name builds on its parent's.
    let mut level: Vec<String> = definitions.keys().cloned().collect();
    while !level.is_empty() {
        let mut sites: HashMap<SharingKey, Vec<UseSite>> = HashMap::new();
        let mut order = Vec::new();
        each_site(definitions, &level, &mut |shape, site| {
            let key = key(shape, &site);
            if !named.contains_key(shape) && !lifted.contains_key(&key) {
                let known = sites.entry(key.clone()).or_default();
                order.extend(known.is_empty().then_some(key));
                known.push(site);
            }
        });
        let mut next = Vec::new();
        for key in order {
            let sites = &sites[&key];
            let (wanted, site) = name(&key.0, sites, &namespace);
            let name = namespace.claim(names::type_name(&wanted));
            let definition = Definition {
                shape: key.0.clone(),
                prose: site.prose.clone(),
                origin: Origin::Inline {
                    parent: site.parent.clone(),
                    member: site.member.clone(),
                },
            };
            definitions.insert(name.clone(), definition);
            lifted.insert(key, name.clone());
            next.push(name);
        }
        each_site(definitions, &level, &mut |shape, site| {
            let name = named
                .get(shape)
                .unwrap_or_else(|| &lifted[&key(shape, &site)]);
            *shape = Shape::Ref(name.clone());
        });
        level = next;
    }
    Ok(())
}

/// The definitions that an equal inline shape may reuse: those that are unique and have several
/// parts.
fn reusable_definitions(definitions: &Definitions) -> HashMap<Shape, String> {
    let mut names: HashMap<&Shape, Vec<&String>> = HashMap::new();
    for (name, Definition { shape, .. }) in definitions {
        let parts = match shape {
            Shape::Object(object) => object.members.len(),
            Shape::Values(values) => values.len(),
            Shape::Union(variants) => variants.len(),
            _ => 0,
        };
        if parts > 1 {
            names.entry(shape).or_default().push(name);
        }
    }
    let unique = names.into_iter().filter(|(_, names)| names.len() == 1);
    unique
        .map(|(shape, names)| (shape.clone(), names[0].clone()))
        .collect()
}

fn key(shape: &Shape, site: &UseSite) -> SharingKey {
    let role = match (shape, site.member.as_deref()) {
        (Shape::Union(_), _) => String::new(),
        // The parameters of two methods are alike only by chance.
        (_, Some("params") | None) => format!("{}{}", site.parent, site.suffix),
        _ => site.suffix.clone(),
    };
    (shape.clone(), role)
}

fn name<'a>(shape: &Shape, sites: &'a [UseSite], namespace: &Namespace) -> (String, &'a UseSite) {
    let shortest = sites
        .iter()
        .min_by_key(|it| it.parent.len() + it.suffix.len());
    let site = shortest.expect("a shape is recorded with its site");
    let shared = sites.len() > 1 && sites.iter().all(|it| it.suffix == site.suffix);
    let by_member = shared && site.member.is_some() && site.suffix.to_snake_case().contains('_');
    let name = either_name(shape)
        .or_else(|| by_member.then(|| site.suffix.clone()))
        .filter(|name| namespace.is_free(name))
        .unwrap_or_else(|| format!("{}{}", site.parent, site.suffix));
    (name, site)
}

/// `TextOrBlobContents` for a union of `TextContents` and `BlobContents`.
fn either_name(shape: &Shape) -> Option<String> {
    let Shape::Union(variants) = shape else {
        return None;
    };
    let [Shape::Ref(a), Shape::Ref(b)] = variants.as_slice() else {
        return None;
    };
    let mut words = a.match_indices(char::is_uppercase).skip(1);
    let common = words.find(|(start, _)| b.ends_with(&a[*start..]));
    let prefix = common.map_or(a.as_str(), |(start, _)| &a[..start]);
    Some(format!("{prefix}Or{b}"))
}

fn each_site(
    definitions: &mut Definitions,
    level: &[String],
    visit: &mut dyn FnMut(&mut Shape, UseSite),
) {
    for parent in level {
        let site = |member: Option<&String>, suffix: String, prose: &Description| UseSite {
            parent: parent.clone(),
            member: member.cloned(),
            suffix,
            prose: prose.clone(),
        };
        let plain = |suffix: &str| site(None, suffix.to_owned(), &Description::default());
        match definitions.get_mut(parent).map(|it| &mut it.shape) {
            Some(Shape::Object(object)) => {
                let constants: BTreeSet<String> =
                    object.constants().into_keys().map(Into::into).collect();
                for (name, member) in &mut object.members {
                    if !constants.contains(name) {
                        let site = site(Some(name), names::word(name), &member.prose);
                        descend(&mut member.shape, site, visit);
                    }
                }
                descend(&mut object.rest, plain("Value"), visit);
            }
            Some(Shape::Union(variants)) => {
                let suffixes = variant_suffixes(variants);
                for (variant, suffix) in variants.iter_mut().zip(suffixes) {
                    descend(variant, plain(&suffix), visit);
                }
            }
            Some(Shape::Array(items)) => descend(items, plain("Item"), visit),
            Some(Shape::Nullable(inner)) => descend(inner, plain("Value"), visit),
            _ => {}
        }
    }
}

/// Goes through arrays, maps and nulls to a shape that needs a name.
fn descend(shape: &mut Shape, mut site: UseSite, visit: &mut dyn FnMut(&mut Shape, UseSite)) {
    if shape.is_nominal() {
        return visit(shape, site);
    }
    match shape {
        Shape::Array(_) if site.member.is_some() => site.suffix.push_str("Item"),
        Shape::Object(_) if site.member.is_some() => site.suffix.push_str("Value"),
        _ => {}
    }
    if let Some(inner) = shape.children_mut().pop() {
        descend(inner, site, visit);
    }
}

/// Names inline variants after their discriminator, or else after a member that only they have.
fn variant_suffixes(variants: &[Shape]) -> Vec<String> {
    let objects = variants.iter().filter_map(|variant| match variant {
        Shape::Object(object) if variant.is_nominal() => Some(object),
        _ => None,
    });
    let objects: Vec<&Object> = objects.collect();
    let mut tags = discriminator(&objects).map(|(_, tags)| tags.into_iter());
    let mut uses: HashMap<&str, usize> = HashMap::new();
    for name in objects.iter().flat_map(|object| &object.required) {
        *uses.entry(name).or_default() += 1;
    }
    let suffix = |variant: &Shape| match variant {
        Shape::Object(object) if variant.is_nominal() => {
            let mut required = object.required.iter().map(String::as_str);
            let own = || required.find(|it| uses[it] == 1);
            let tag = tags.as_mut().and_then(Iterator::next);
            names::variant(tag.or_else(own).unwrap_or("Object"))
        }
        Shape::Values(_) => "Known".to_owned(),
        _ => "Item".to_owned(),
    };
    variants.iter().map(suffix).collect()
}

#[cfg(test)]
#[test]
fn equal_members_share_a_name() {
    use serde_json::json;
    let scope = json!({ "enum": ["private", "public"] });
    let inline = json!({ "properties": { "cacheScope": scope } });
    let lifted = json!({ "properties": { "cacheScope": { "$ref": "#/$defs/CacheScope" } } });
    super::assert_rewrites(
        run,
        json!({ "List": inline, "Read": inline }),
        json!({ "CacheScope": scope, "List": lifted, "Read": lifted }),
    );
}
