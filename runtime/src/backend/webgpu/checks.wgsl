// The functions that `instrument` calls from a shader. `log.rs` lays out the log, and reads it.
// None of the checks has a loop, because some drivers allow a shader only so many iterations.
// This file is joined into one line, so a comment must have its line to itself.

@group(0) @binding(999) var<storage, read_write> kt_log: array<atomic<u32>>;

var<private> kt_local: u32;
var<private> kt_group: u32;
// The epochs: how many barriers have fenced workgroup memory, and how many storage.
var<private> kt_epochs: vec2<u32>;
// The byte offset of the current access within its variable.
var<private> kt_offset: u32;
// After a stray index, the invocation's data and addresses mean nothing.
var<private> kt_has_strayed: bool;

fn kt_begin(local: u32, group: vec3<u32>, groups: vec3<u32>) {
    kt_local = local;
    kt_group = group.x + groups.x * (group.y + groups.y * group.z);
}

// Word 1 holds a number of trips. A driver that has stopped running loops makes fewer, and word 0 says so.
fn kt_end() {
    var trips = 0u;
    while trips < atomicLoad(&kt_log[1]) {
        trips += 1u;
    }
    if trips != atomicLoad(&kt_log[1]) {
        atomicStore(&kt_log[0], 1u);
    }
}

fn kt_count(slot: u32) {
    atomicAdd(&kt_log[slot], 1u);
}

fn kt_report(slot: u32, details: vec2<u32>) {
    if atomicAdd(&kt_log[slot], 1u) == 0u {
        atomicStore(&kt_log[slot + 1u], details.x);
        atomicStore(&kt_log[slot + 2u], details.y);
        atomicStore(&kt_log[slot + 3u], kt_local);
        atomicStore(&kt_log[slot + 4u], kt_group);
    }
}

fn kt_start(offset: u32) {
    kt_offset = offset;
}

fn kt_index(slot: u32, index: u32, len: u32, stride: u32, is_used: bool) {
    kt_offset += index * stride;
    if is_used && index >= len {
        kt_has_strayed = true;
        kt_report(slot, vec2(index, len));
    }
}

fn kt_hash(local: u32) -> u32 {
    let mixed = (local + 1024u * kt_group + 1u) * 0x9e3779b1u;
    return (mixed ^ (mixed >> 15u)) * 0x85ebca6bu;
}

// Each invocation adds its own hash and takes away its neighbour's, so the sum is zero if all of a group arrive equally often.
fn kt_barrier(slot: u32, group_size: u32, fences_workgroup: u32, fences_storage: u32) {
    atomicAdd(&kt_log[slot], kt_hash(kt_local) - kt_hash((kt_local + 1u) % group_size));
    kt_epochs += vec2(fences_workgroup, fences_storage);
}

// A key is an epoch, an id and a site of ten bits, and `ids` masks the id. Two keys clash if only their epochs are equal.
fn kt_clashes(key: u32, other: u32, ids: u32) -> bool {
    let differences = (key ^ other) & ~1023u;
    return (other & 1023u) != 0u && differences != 0u && (differences & ~ids) == 0u;
}

// A cell holds the keys of the last writer, and of the readers with the highest and the lowest id.
fn kt_touch(slot: u32, cell: u32, key: u32, ids: u32, is_write: bool, details: u32) -> bool {
    var writer = 0u;
    var reader = 0u;
    if is_write {
        writer = atomicExchange(&kt_log[cell], key);
        reader = atomicLoad(&kt_log[cell + 1u]);
        if !kt_clashes(key, reader, ids) {
            reader = atomicLoad(&kt_log[cell + 2u]) ^ ids;
        }
    } else {
        atomicMax(&kt_log[cell + 1u], key);
        atomicMax(&kt_log[cell + 2u], key ^ ids);
        writer = atomicLoad(&kt_log[cell]);
    }
    let follows_write = kt_clashes(key, writer, ids);
    let is_race = follows_write || kt_clashes(key, reader, ids);
    if is_race {
        kt_report(slot, vec2(select(reader, writer, follows_write), details | u32(follows_write)));
    }
    return is_race;
}

// Records an access to the `nth` granule from `kt_offset`, between groups and then within this one.
// `table` holds where a variable's cells start, for how many granules, and for how many groups.
fn kt_access(slot: u32, site: u32, table: u32, granule_size: u32, nth: u32, is_write: bool, is_storage: bool, is_used: bool) {
    let granule = kt_offset / granule_size + nth;
    let granules = atomicLoad(&kt_log[table + 1u]);
    if !is_used || kt_has_strayed || granule >= granules || kt_group >= atomicLoad(&kt_log[table + 2u]) {
        return;
    }
    let cell = atomicLoad(&kt_log[table]) + select(3u * (kt_group * granules + granule), 6u * granule, is_storage);
    let details = (granule * granule_size) << 2u;
    if is_storage && kt_touch(slot, cell + 3u, (kt_group << 10u) | site, ~1023u, is_write, details | 2u) {
        return;
    }
    let epoch = select(kt_epochs.x, kt_epochs.y, is_storage);
    if epoch < 4096u {
        kt_touch(slot, cell, (epoch << 20u) | (kt_local << 10u) | site, 1023u << 10u, is_write, details);
    }
}
