//! Which columns messages have.

use super::*;
use crate::ValueType;

fn choose(columns: &Columns, names: &str) -> Result<Columns> {
    columns.choose(&Vec::from_iter(names.split(',').map(str::to_owned)))
}

#[test]
fn the_header_has_columns_only_if_it_is_named() {
    let columns = ros1("Header header\nfloat32[2] v\nstring name")
        .columns(&[])
        .unwrap();
    assert_eq!(columns.info().columns, ["v.0", "v.1"]);
    assert_eq!(columns.info().labels, ["name"]);
    assert_eq!(columns.info().value_type, ValueType::F32);

    let info = choose(&columns, "v[1],header").unwrap().info();
    assert_eq!(
        info.columns,
        [
            "v.1",
            "header.seq",
            "header.stamp.sec",
            "header.stamp.nanosec"
        ]
    );
    assert_eq!(info.labels, ["header.frame_id"]);
    assert_eq!(info.value_type, ValueType::F64);

    for unknown in ["w", "v.2"] {
        let error = choose(&columns, unknown).unwrap_err().to_string();
        assert!(error.contains("its columns are v.0, v.1, name"), "{error}");
    }
}

#[test]
fn naming_an_item_makes_room_for_longer_lists() {
    let columns = ros1("int8[] v")
        .columns(&[&counted(&[]), &counted(&[1, 2])])
        .unwrap();
    let values = |columns: &Columns, items| {
        let row = columns.row(&counted(items), Time::ZERO).unwrap();
        format!("{:?} {}", row.values, row.has_only_integers)
    };
    assert_eq!(values(&columns, &[7]), "[7.0, NaN] false");
    assert_eq!(values(&columns, &[7, 8, 9]), "[7.0, 8.0] true");

    let longer = choose(&columns, "v,v.3").unwrap();
    assert_eq!(values(&longer, &[7, 8, 9]), "[7.0, 8.0, 9.0, NaN] false");
}

#[test]
fn a_blob_has_columns_only_if_it_is_named() {
    let cloud = ros1("uint8[] data\nbool is_dense");
    let message = |length| [counted(&vec![3; length]), vec![1]].concat();
    let columns = cloud.columns(&[&message(2000)]).unwrap();
    assert_eq!(columns.info().columns, ["is_dense"]);
    assert_eq!(
        columns.row(&message(2000), Time::ZERO).unwrap().values,
        [1.0]
    );
    assert_eq!(choose(&columns, "data").unwrap().info().shape, [2000]);

    let huge = cloud.columns(&[&message(2 << 20)]).unwrap();
    assert_eq!(choose(&huge, "data.5").unwrap().info().shape, [1]);
    let error = choose(&huge, "data").unwrap_err().to_string();
    assert!(error.contains("more than 1048576 columns"), "{error}");
}

#[test]
fn a_json_field_may_change_its_type() {
    let first: [&[u8]; 2] = [br#"{"a": 1, "b": 2}"#, br#"{"b": "x", "a": [3]}"#];
    let columns = json("Demo").columns(&first).unwrap();
    assert_eq!(columns.info().columns, ["a", "a.0"]);
    let row = columns
        .row(br#"{"new": {}, "b": 2.5, "a": [4]}"#, Time::ZERO)
        .unwrap();
    assert_eq!(row.values[1], 4.0);
    assert_eq!(row.labels, ["2.5"]);
}
