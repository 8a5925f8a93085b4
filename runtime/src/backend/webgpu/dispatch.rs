//! One dispatch: uploading the arguments, binding them, and reading back what the shader may have
//! written.

use std::collections::BTreeMap;

use wgpu::naga::{self, AddressSpace, ImageClass, TypeInner};
use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{BufferUsages, CommandEncoder};

use super::log::{self, Log};
use super::memory::HostMemory;
use super::packing::Transfer;
use super::program::Pipeline;
use super::texture;
use crate::backend::{RawArg, RawLaunch};
use crate::failure::{Error, Failure, Kind, Result};

enum Resource<'a> {
    /// A buffer, and each of the test's that is to get what the shader leaves in it.
    Buffer(wgpu::Buffer, Vec<(&'a HostMemory, Transfer)>),
    /// A texture, and the test's image if the shader may write it.
    Texture(wgpu::TextureView, Option<&'a HostMemory>),
    Sampler(wgpu::Sampler),
}

pub struct Dispatch<'a> {
    pub device: &'a wgpu::Device,
    pub queue: &'a wgpu::Queue,
    pub pipeline: &'a Pipeline,
    pub launch: &'a RawLaunch<'a>,
    pub groups: [u32; 3],
}

/// What a dispatch gives besides its results.
pub enum Measured {
    /// The head of the log.
    Log(Vec<u32>),
    Seconds(f64),
}

/// What to do with the bytes of a buffer once the dispatch has ended.
type Reader<'a> = Box<dyn FnOnce(&[u8]) + 'a>;

impl<'a> Dispatch<'a> {
    pub fn run(&self) -> Result<Measured> {
        let (params, module) = (&self.launch.signature.params, &self.pipeline.module);
        let mut resources = BTreeMap::new();
        for position in (0..params.len()).filter(|&position| params[position].member_of.is_none()) {
            let variable = &module.global_variables[self.pipeline.places[position].variable];
            resources.insert(binding_of(variable), self.resource(position, variable)?);
        }
        let log = self
            .pipeline
            .counts
            .as_ref()
            .map(|counts| self.log_buffer(&counts.log, &resources));
        resources.extend(
            log.clone()
                .map(|(buffer, _)| ((0, log::BINDING), Resource::Buffer(buffer, Vec::new()))),
        );

        let mut encoder = self.device.create_command_encoder(&Default::default());
        // Besides the results, the head of the log comes back, or else two timestamps.
        let (report, report_bytes) = match log {
            Some(log) => {
                self.encode(&mut encoder, &resources, None);
                log
            }
            None => self.encode_timed(&mut encoder, &resources)?,
        };
        let mut words = Vec::new();
        let read_words: Reader = Box::new(|bytes| {
            words = bytes
                .as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_le_bytes(word))
                .collect()
        });
        let mut readers = vec![(self.fetch(&mut encoder, &report, report_bytes), read_words)];
        readers.extend(
            resources
                .into_values()
                .filter_map(|resource| self.reader(&mut encoder, resource)),
        );
        self.submit(encoder, readers)?;
        if self.pipeline.counts.is_some() {
            return Ok(Measured::Log(words));
        }
        let [start, end] = [0, 2].map(|at| u64::from(words[at]) | u64::from(words[at + 1]) << 32);
        Ok(Measured::Seconds(
            end.wrapping_sub(start) as f64 * f64::from(self.queue.get_timestamp_period()) / 1e9,
        ))
    }

    /// Runs the commands to their end, and gives each reader the bytes of its buffer.
    fn submit(&self, encoder: CommandEncoder, readers: Vec<(wgpu::Buffer, Reader)>) -> Result {
        self.queue.submit([encoder.finish()]);
        for (buffer, _) in &readers {
            buffer.map_async(wgpu::MapMode::Read, .., drop);
        }
        let lost = |error: &dyn std::fmt::Display| {
            Failure::new(Kind::Crash, format!("the dispatch did not finish: {error}"))
        };
        self.device
            .poll(wgpu::PollType::wait_indefinitely())
            .map_err(|error| lost(&error))?;
        for (buffer, read) in readers {
            read(&buffer.get_mapped_range(..).map_err(|error| lost(&error))?);
        }
        Ok(())
    }

    fn resource(&self, position: usize, variable: &naga::GlobalVariable) -> Result<Resource<'a>> {
        let (launch, param) = (self.launch, &self.launch.signature.params[position]);
        Ok(
            match (
                &self.pipeline.module.types[variable.ty].inner,
                &launch.args[position],
                launch.elements[position],
            ) {
                (_, RawArg::Sampler(sampler), _) => {
                    Resource::Sampler(texture::sampler(self.device, *sampler))
                }
                (
                    TypeInner::Image { class, arrayed, .. },
                    RawArg::Memory(memory),
                    Some((layout, _)),
                ) => {
                    let memory: &HostMemory = memory.concrete();
                    let image = memory.image.expect("only an image is passed for a texture");
                    let view = texture::upload(
                        self.device,
                        self.queue,
                        &memory.bytes(),
                        layout,
                        image,
                        matches!(class, ImageClass::Storage { .. }),
                        *arrayed,
                    )?;
                    Resource::Texture(view, (!param.read_only).then_some(memory))
                }
                _ => self.buffer(position, variable.space)?,
            },
        )
    }

    /// The buffer of the variable at this position among the parameters, from its own argument or
    /// from those of its members. What has no argument is zero.
    fn buffer(&self, variable: usize, space: AddressSpace) -> Result<Resource<'a>> {
        let (launch, places) = (self.launch, &self.pipeline.places);
        let mut contents = vec![0; places[variable].packing.least_end()];
        let mut results = Vec::new();
        for (position, param) in launch
            .signature
            .params
            .iter()
            .enumerate()
            .filter(|&(at, param)| at == variable || param.member_of == Some(variable))
        {
            let packing = &places[position].packing;
            let mut pack = |bytes: &[u8]| -> Result<Transfer> {
                let (layout, len) = launch.elements[position]
                    .map_or((None, bytes.len()), |(layout, count)| {
                        (Some(layout), count * layout.size)
                    });
                let layout = layout.filter(|_| !launch.is_unchecked[position]);
                let transfer = packing.transfer(param, layout, len).map_err(|given| {
                    launch.signature.misfit(format!(
                        "`{param}` cannot be made of the {given} that it is given"
                    ))
                })?;
                // The shader would see a length other than the one that it is given.
                if transfer.end < packing.least_end()
                    || (packing.open_array().is_some() && !transfer.end.is_multiple_of(4))
                {
                    return Err(Error::unsupported(
                        "WebGPU binds no array that is empty, or that ends within a word",
                    ));
                }
                contents.resize(contents.len().max(transfer.end), 0);
                transfer.pack(bytes, &mut contents);
                Ok(transfer)
            };
            match &launch.args[position] {
                RawArg::Bytes(bytes) => drop(pack(bytes)?),
                RawArg::Memory(memory) => {
                    let memory: &HostMemory = memory.concrete();
                    let transfer = pack(&memory.bytes())?;
                    results.extend((!param.read_only).then_some((memory, transfer)));
                }
                _ => {}
            }
        }
        let usage = if space == AddressSpace::Uniform {
            BufferUsages::UNIFORM
        } else {
            BufferUsages::STORAGE | BufferUsages::COPY_SRC
        };
        Ok(Resource::Buffer(
            self.device.create_buffer_init(&BufferInitDescriptor {
                label: None,
                contents: &contents,
                usage,
            }),
            results,
        ))
    }

    /// The log, and the bytes of its head.
    fn log_buffer(
        &self,
        log: &Log,
        resources: &BTreeMap<(u32, u32), Resource>,
    ) -> (wgpu::Buffer, u64) {
        let bound_bytes = |variable| match resources.get(&binding_of(
            &self.pipeline.module.global_variables[variable],
        )) {
            Some(Resource::Buffer(buffer, _)) => buffer.size() as usize,
            _ => 0,
        };
        let (head, words) = log.start(
            self.groups.iter().map(|&count| count as usize).product(),
            bound_bytes,
        );
        let buffer = self.new_buffer(
            4 * words as u64,
            BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
        );
        self.queue.write_buffer(
            &buffer,
            0,
            &Vec::from_iter(head.iter().flat_map(|word| word.to_le_bytes())),
        );
        (buffer, 4 * head.len() as u64)
    }

    fn new_buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    fn encode(
        &self,
        encoder: &mut CommandEncoder,
        resources: &BTreeMap<(u32, u32), Resource>,
        timestamp_writes: Option<wgpu::ComputePassTimestampWrites>,
    ) {
        let mut groups: BTreeMap<u32, Vec<wgpu::BindGroupEntry>> = BTreeMap::new();
        for (&(group, binding), resource) in resources {
            let resource = match resource {
                Resource::Buffer(buffer, _) => buffer.as_entire_binding(),
                Resource::Texture(view, _) => wgpu::BindingResource::TextureView(view),
                Resource::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
            };
            groups
                .entry(group)
                .or_default()
                .push(wgpu::BindGroupEntry { binding, resource });
        }
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes,
        });
        pass.set_pipeline(&self.pipeline.raw);
        for (group, entries) in &groups {
            let layout = self.pipeline.raw.get_bind_group_layout(*group);
            pass.set_bind_group(
                *group,
                &self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                    label: None,
                    layout: &layout,
                    entries,
                }),
                &[],
            );
        }
        let [x, y, z] = self.groups;
        pass.dispatch_workgroups(x, y, z);
    }

    /// Gives the buffer that the two timestamps go to, and its bytes.
    fn encode_timed(
        &self,
        encoder: &mut CommandEncoder,
        resources: &BTreeMap<(u32, u32), Resource>,
    ) -> Result<(wgpu::Buffer, u64)> {
        if !self
            .device
            .features()
            .contains(wgpu::Features::TIMESTAMP_QUERY)
        {
            return Err(Error::unsupported("the adapter has no timestamps"));
        }
        let query_set = &self.device.create_query_set(&wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count: 2,
        });
        self.encode(
            encoder,
            resources,
            Some(wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(0),
                end_of_pass_write_index: Some(1),
            }),
        );
        let buffer = self.new_buffer(
            2 * u64::from(wgpu::QUERY_SIZE),
            BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
        );
        encoder.resolve_query_set(query_set, 0..2, &buffer, 0);
        Ok((buffer.clone(), buffer.size()))
    }

    /// A buffer that the host can map, which will hold the first bytes of this one.
    fn fetch(
        &self,
        encoder: &mut CommandEncoder,
        buffer: &wgpu::Buffer,
        bytes: u64,
    ) -> wgpu::Buffer {
        let copy = self.new_buffer(bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, bytes);
        copy
    }

    /// If the shader may write this resource, a buffer that will hold a copy of it, and the reader
    /// that takes the copy back into the test's memory.
    fn reader(
        &self,
        encoder: &mut CommandEncoder,
        resource: Resource<'a>,
    ) -> Option<(wgpu::Buffer, Reader<'a>)> {
        match resource {
            Resource::Buffer(buffer, results) if !results.is_empty() => {
                let read = move |bytes: &[u8]| {
                    results.iter().for_each(|(memory, transfer)| {
                        transfer.unpack(bytes, &mut memory.bytes_mut())
                    })
                };
                Some((self.fetch(encoder, &buffer, buffer.size()), Box::new(read)))
            }
            Resource::Texture(view, Some(memory)) => {
                let texture = view.texture();
                let rows = texture.height() * texture.depth_or_array_layers();
                let row = memory.bytes().len() / rows as usize;
                let pitch = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize);
                let buffer = self.new_buffer(
                    pitch as u64 * u64::from(rows),
                    BufferUsages::MAP_READ | BufferUsages::COPY_DST,
                );
                let layout = wgpu::TexelCopyBufferLayout {
                    offset: 0,
                    bytes_per_row: Some(pitch as u32),
                    rows_per_image: Some(texture.height()),
                };
                encoder.copy_texture_to_buffer(
                    texture.as_image_copy(),
                    wgpu::TexelCopyBufferInfo {
                        buffer: &buffer,
                        layout,
                    },
                    texture.size(),
                );
                let read = move |bytes: &[u8]| {
                    memory
                        .bytes_mut()
                        .chunks_mut(row)
                        .zip(bytes.chunks(pitch))
                        .for_each(|(to, from)| to.copy_from_slice(&from[..row]))
                };
                Some((buffer, Box::new(read)))
            }
            _ => None,
        }
    }
}

fn binding_of(variable: &naga::GlobalVariable) -> (u32, u32) {
    variable
        .binding
        .as_ref()
        .map_or((u32::MAX, 0), |binding| (binding.group, binding.binding))
}
