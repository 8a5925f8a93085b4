//! The optional features of OpenCL C, and how they follow from a device's version of OpenCL.

use super::info::{DeviceInfo, Version};

/// What every device of OpenCL 2.x has, and one of 3.0 may lack.
const FEATURES_OF_2_0: [&str; 9] = [
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_device_enqueue",
    "__opencl_c_generic_address_space",
    "__opencl_c_pipes",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_work_group_collective_functions",
];

/// Each extension that is a feature under another name.
const EQUIVALENTS: [(&str, &str); 4] = [
    ("cl_khr_fp64", "__opencl_c_fp64"),
    ("cl_khr_subgroups", "__opencl_c_subgroups"),
    ("cl_khr_3d_image_writes", "__opencl_c_3d_image_writes"),
    ("cles_khr_int64", "__opencl_c_int64"),
];

/// The features that a device has without listing them.
pub fn implied_features(device: &DeviceInfo) -> Vec<&'static str> {
    let (major, _) = device.version_number();
    let mut features = Vec::new();
    if major >= 3 {
        return features;
    }
    for (extension, feature) in EQUIVALENTS {
        if device.has_extension(extension) {
            features.push(feature);
        }
    }
    if !device.embedded_profile {
        features.push("__opencl_c_int64");
    }
    if device.images {
        features.push("__opencl_c_images");
    }
    if major == 2 {
        features.extend(FEATURES_OF_2_0);
        features.extend(device.images.then_some("__opencl_c_read_write_images"));
    }
    features
}

/// Whether the device has all that this version of OpenCL requires. Version 3.0 requires less than
/// 2.0 does.
pub fn has_version(device: &DeviceInfo, wanted: Version) -> bool {
    if device.version_number() < wanted {
        return false;
    }
    wanted.0 != 2
        || device.languages.contains(&(2, 0))
        || FEATURES_OF_2_0
            .iter()
            .all(|feature| device.has_extension(feature))
}
