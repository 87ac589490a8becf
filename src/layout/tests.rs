use super::*;

const HD: Size = Size::new(1920, 1080);
const PORTRAIT: Size = Size::new(1080, 1920);

fn pictures(view: View, canvas: Size, sizes: &[Size]) -> Vec<Rect> {
    view.tiles(canvas, sizes)
        .iter()
        .map(|tile| tile.picture)
        .collect()
}

#[test]
fn the_natural_size_keeps_the_largest_picture_unscaled() {
    let natural = |layout, sizes: &[Size]| View::new(layout).natural_size(sizes);
    assert_eq!(
        natural(Layout::Row, &[Size::new(640, 360), HD]),
        Size::new(3840, 1080)
    );
    assert_eq!(natural(Layout::Row, &[HD, PORTRAIT]), Size::new(3840, 1080));
    assert_eq!(natural(Layout::Column, &[HD, HD]), Size::new(1920, 2160));
    assert_eq!(natural(Layout::Grid, &[HD; 5]), Size::new(5760, 2160));
    assert_eq!(natural(Layout::Grid, &[HD; 64]), Size::new(7680, 4320));
    assert_eq!(natural(Layout::Wipe, &[HD, HD]), HD);
    assert_eq!(
        natural(Layout::Row, &[Size::new(161, 121)]),
        Size::new(162, 122)
    );
}

#[test]
fn pictures_keep_their_shape_in_equal_tiles() {
    let row = pictures(
        View::new(Layout::Row),
        Size::new(3840, 1080),
        &[HD, PORTRAIT],
    );
    assert_eq!(
        row,
        [
            Rect::new(0, 0, 1920, 1080),
            Rect::new(1920 + 656, 0, 608, 1080)
        ]
    );
    let grid = pictures(View::new(Layout::Grid), HD, &[HD; 3]);
    assert_eq!(
        grid,
        [
            Rect::new(0, 0, 960, 540),
            Rect::new(960, 0, 960, 540),
            Rect::new(0, 540, 960, 540)
        ]
    );
}

#[test]
fn an_odd_picture_is_padded_not_scaled() {
    let odd = Size::new(161, 121);
    assert_eq!(
        pictures(View::new(Layout::Row), Size::new(162, 122), &[odd]),
        [Rect::from(odd)]
    );
}

#[test]
fn zoom_keeps_the_focus_in_the_middle_of_every_cell() {
    let view = View {
        zoom: 4.0,
        focus: (0.25, 0.5),
        ..View::new(Layout::Row)
    };
    let zoomed = pictures(view, Size::new(200, 50), &[Size::new(100, 50); 2]);
    assert_eq!(
        zoomed,
        [Rect::new(-50, -75, 400, 200), Rect::new(50, -75, 400, 200)]
    );
}

#[test]
fn cells_stay_on_the_canvas_and_apart() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..500 {
        let mut size = || Size::new(rng.u32(1..3000), rng.u32(1..3000));
        let (canvas, sizes): (_, Vec<_>) = (size(), (0..64).map(|_| size()).collect());
        let sizes = &sizes[..rng.usize(1..=64)];
        for layout in [
            Layout::Row,
            Layout::Column,
            Layout::Grid,
            Layout::Pip,
            Layout::Wipe,
        ] {
            let tiles = View::new(layout).tiles(canvas, sizes);
            assert_eq!(
                tiles.len(),
                if layout == Layout::Wipe {
                    sizes.len().min(2)
                } else {
                    sizes.len()
                }
            );
            assert!(View::new(layout).natural_size(sizes).checked().is_ok());
            for (n, tile) in tiles
                .iter()
                .enumerate()
                .skip(usize::from(layout == Layout::Pip))
            {
                assert!(
                    tile.cell.is_empty() || tile.cell.intersect(canvas.into()) == tile.cell,
                    "{layout:?}"
                );
                assert!(
                    tiles[n + 1..]
                        .iter()
                        .all(|other| other.cell.intersect(tile.cell).is_empty()),
                    "{layout:?}"
                );
            }
        }
    }
}
