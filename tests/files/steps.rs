//! `tensors` with an axis of time, and with options for one camera, against NumPy's indexing.

use crate::support::Folder;

/// Videos whose frames are the levels 10 to 29 and 50 to 57, and a table whose rows are their own
/// numbers.
fn inputs() -> Folder {
    let folder = Folder::new();
    folder.levels(10..30, "a.mkv");
    folder.levels(50..58, "b.mkv");
    let rows = (0..80).map(|row| format!("{},{row},{}\n", row * 10, -row));
    folder.write(
        "t.csv",
        format!("time_ms,up,down\n{}", String::from_iter(rows)),
    );
    folder
}

#[test]
fn a_window_is_the_rows_of_a_run_without_steps() {
    let folder = inputs();
    folder.write("l.csv", "start,end,label\n0.1,0.3,go\n0.5,0.6,stop\n");
    for timeline in [
        "",
        "--start 3f --duration 9f",
        "--fps 60 --tolerance 9ms --complete",
    ] {
        let job = format!("tensors a.mkv b.mkv t.csv l.csv --offset 1=2f --dtype u8 {timeline}");
        folder.syncview(&format!("{job} -y -o plain"));
        let steps = "--steps 1=-4,-2,0 --steps 2=0..5 --steps 3=1,-1";
        folder.syncview(&format!("{job} {steps} -y -o out"));
        folder.numpy(
            "plain = lambda name: np.load(f'plain/{name}.npy')
            count = len(plain('time_ns'))
            places = lambda steps: np.arange(count)[:, None] + np.array(steps)
            near = lambda steps: places(steps).clip(0, count - 1)
            real = lambda n, steps: plain('present')[near(steps), n] & (places(steps) == near(steps))
            assert np.array_equal(out('video'), plain('video')[:, :1])
            assert np.array_equal(out('input1'), plain('video')[near([-4, -2, 0]), 1])
            assert np.array_equal(out('input1_present'), real(1, [-4, -2, 0]))
            assert np.array_equal(out('input2'), plain('input2')[near(range(5))])
            assert np.array_equal(out('input2_present'), real(2, range(5)))
            assert np.array_equal(out('input3_labels'), plain('input3_labels')[near([1, -1])])",
        );
    }
}

#[test]
fn shards_have_the_windows_of_a_single_run() {
    let folder = inputs();
    // It leaves a long stretch of sets out, across which steps have to reach.
    folder.write(
        "gaps.csv",
        "time_ms,x\n0,1\n40,2\n80,3\n600,4\n640,5\n680,6\n",
    );
    for timeline in [
        "t.csv",
        "t.csv --start 2f --duration 15f",
        "t.csv --lead 1",
        "gaps.csv --tolerance 1ms --complete",
        "gaps.csv --unique",
    ] {
        let job = format!("tensors a.mkv {timeline} --size 2x2 --steps 0=-3,2 --steps 1=-1..4 -y");
        folder.syncview(&format!("{job} -o whole"));
        for shard in 0..3 {
            folder.syncview(&format!("{job} --shard {shard}/3 -o part{shard}"));
        }
        folder.syncview("merge part0 part1 part2 -y -o merged");
        folder.run("diff", "-r whole merged");
    }
}

#[test]
fn a_camera_with_options_of_its_own_has_an_array_that_the_folder_describes() {
    let folder = inputs();
    folder.ffmpeg("-f lavfi -i color=0xc86432:s=16x8:d=0.2,format=rgb24 -c:v png colour.mov");
    folder.syncview(
        "tensors colour.mov colour.mov colour.mov colour.mov t.csv --duration 1f --size 8x8 \
         --size 1=4x2 --channels 1=gray --dtype 2=i8 --fit 2=stretch \
         --dtype 3=u8 --mean 3=0.5 --std 3=0.25 --quantize 3=0.01,100 -o out",
    );
    folder.numpy(
        "rgb = np.array([200, 100, 50])
        assert out('video').shape == (1, 1, 3, 8, 8) and out('input1').shape == (1, 1, 2, 4)
        assert np.allclose(out('input1') * 255, rgb @ [0.299, 0.587, 0.114], atol=0.1)
        assert out('input2').dtype == np.int8 and (out('input2')[0].T == rgb - 128).all()
        quantised = lambda x: np.rint((x / 255 - 0.5) / 0.25 / 0.01 + 100).clip(0, 255)
        assert (out('input3')[0, :, 4, 4] == quantised(rgb)).all() and not out('input3')[0, :, 0].any()
        about = json.load(open('out/syncview.json'))
        assert about['inputs'][4]['columns'] == ['up', 'down']
        assert about['arrays']['input2.npy'] == {'dtype': 'int8', 'row_shape': [3, 8, 8], 'inputs': [2]}
        left, top, width, height = about['inputs'][0]['frame_rect']
        lit = np.zeros((8, 8), bool)
        lit[top : top + height, left : left + width] = True
        assert np.array_equal(out('video')[0, 0, 0] > 0, lit) and about['inputs'][0]['frame_size'] == [16, 8]",
    );

    // Nothing of it is left to pass for part of the next run.
    folder.syncview("tensors t.csv --steps 0=0,1 -y -o out");
    folder.syncview("tensors a.mkv -y -o out");
    let names = folder.run("ls", "out").stdout;
    let expected = "present.npy\nsets.jsonl\nsyncview.json\ntime_ns.npy\nvideo.npy\n";
    assert_eq!(String::from_utf8_lossy(&names), expected);
}
