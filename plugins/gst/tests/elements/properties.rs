//! The enum properties, whose types, numbers and nicks applications rely on.

use gst::glib;
use gst::prelude::*;
use syncview::{Choice, batch, cuda, layout, render, sync};

use crate::support;

/// The nicks of a property's values 0, 1 and so on. Each must read back once it has been set.
fn nicks(factory: &str, property: &str, type_name: &str) -> Vec<String> {
    let element = gst::ElementFactory::make(factory).build().unwrap();
    let spec = element.find_property(property).unwrap();
    assert_eq!(spec.value_type().name(), type_name);

    let number_of = |value: &glib::Value| glib::EnumValue::from_value(value).unwrap().1.value();
    assert_eq!(number_of(spec.default_value()), 0, "{property}");
    assert_eq!(
        number_of(&element.property_value(property)),
        0,
        "{property}"
    );

    let class = glib::EnumClass::with_type(spec.value_type()).unwrap();
    let mut nicks = Vec::new();
    for (number, member) in (0..).zip(class.values()) {
        element.set_property_from_str(property, member.nick());
        assert_eq!(
            number_of(&element.property_value(property)),
            number,
            "{property}"
        );
        nicks.push(member.nick().to_owned());
    }
    nicks
}

fn names<T: Choice>() -> Vec<&'static str> {
    T::NAMES.iter().map(|(name, _)| *name).collect()
}

#[test]
fn enum_properties_have_the_librarys_names_in_its_order() {
    support::init();
    let layouts = [vec!["manual"], names::<layout::Layout>()].concat();
    let cases = [
        (
            "syncalign",
            "match",
            "GstSyncviewMatch",
            names::<sync::Match>(),
        ),
        (
            "synccompositor",
            "match",
            "GstSyncviewMatch",
            names::<sync::Match>(),
        ),
        ("synccompositor", "layout", "GstSyncviewLayout", layouts),
        (
            "synccompositor",
            "backend",
            "GstSyncviewBackend",
            names::<render::Backend>(),
        ),
        ("synctensor", "fit", "GstSyncviewFit", names::<batch::Fit>()),
        (
            "synctensor",
            "resize",
            "GstSyncviewResize",
            names::<batch::Resize>(),
        ),
        (
            "synctensor",
            "dtype",
            "GstSyncviewDataType",
            names::<batch::DataType>(),
        ),
        (
            "synctensor",
            "order",
            "GstSyncviewOrder",
            names::<batch::Order>(),
        ),
        (
            "synctensor",
            "channels",
            "GstSyncviewChannels",
            names::<batch::Channels>(),
        ),
        (
            "synctensor",
            "backend",
            "GstSyncviewBatchBackend",
            names::<cuda::Backend>(),
        ),
        (
            "syncinfer",
            "backend",
            "GstSyncviewBatchBackend",
            names::<cuda::Backend>(),
        ),
    ];
    for (factory, property, type_name, expected) in cases {
        assert_eq!(
            nicks(factory, property, type_name),
            expected,
            "{factory} {property}"
        );
    }
}
