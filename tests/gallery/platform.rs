//! The host API, once for each platform.

use kernel_test::prelude::*;

#[kernel_test]
fn builds_for_every_device(platform: &Platform) -> Result {
    let program = platform.program("kernels/saxpy.cl").build()?;
    assert_eq!(program.source(), include_str!("../../kernels/saxpy.cl"));
    assert_eq!(program.devices(), platform.devices());
    assert_eq!(program.context().get(), platform.context().get());
    assert_eq!(program.binaries()?.len(), platform.devices().len());
    for device in platform.devices() {
        let (x, y) = (
            device.input(&[1.0f32, 2.0])?,
            device.in_out(&[10.0f32, 20.0])?,
        );
        program
            .kernel("saxpy")?
            .on(device)
            .global(2)
            .run((2, 3.0f32, &x, &y))?;
        assert_results_eq!(y.read()?, [13.0, 26.0]);
    }
    Ok(())
}

#[kernel_test]
fn scans(device: &Device) -> Result {
    let program = device
        .program("kernels/scan.cl")
        .define("TILE", 64)
        .build()?;
    let (x, y) = (device.input(&[1, 2, 3])?, device.output::<i32>(3)?);
    program
        .kernel("scan")?
        .global(3)
        .local(3)
        .run((&x, &y, 3))?;
    assert_results_eq!(y.read()?, [1, 3, 6]);
    Ok(())
}
