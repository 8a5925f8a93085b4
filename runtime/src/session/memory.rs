//! A buffer or an image of a test, and the checks made on it after every launch.

use super::context::OpenDevice;
use super::guard::{Guarded, Strays};
use crate::backend::{ImageKind, RawMemory};
use crate::data::Strides;
use crate::data::{Array, Layout, Shape};
use crate::diagnose::{Placement, Poison};
use crate::failure::{Detail, Error, Failure, Headline, Indices, Kind, Result, bail};
use crate::text::counted;
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The least alignment of a sub-buffer that OpenCL lets a device ask for, in bytes.
const USUAL_ALIGNMENT: usize = 128;

/// What kernels may do to a buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Permission {
    ReadOnly,
    Writable,
}

/// How a [`Memory`] is to be made.
pub struct MemorySpec<'a> {
    /// The name for reports. If it is empty, the first parameter that takes the memory names it.
    pub name: &'a str,
    pub permission: Permission,
    /// How its channels are read, if it is an image.
    pub image: Option<ImageKind>,
    pub placement: Placement,
    /// Where its elements lie, and what lies between them, unless it is simply dense.
    pub strided: Option<(Strides, Poison)>,
    /// Whether its handle must not be a sub-buffer, which cannot have sub-buffers of its own.
    pub is_sliceable: bool,
}

/// A sub-buffer, with the elements that it covers.
type View = (Range<usize>, Rc<dyn RawMemory>);

enum Store {
    Buffer(Guarded),
    Image(Rc<dyn RawMemory>),
}

pub struct Memory {
    /// No other memory of this process has the same, even once this is freed.
    pub(super) identity: u64,
    pub layout: &'static Layout,
    pub shape: Shape,
    /// The name for reports, which is empty until the memory is declared with a name or bound to a
    /// parameter.
    pub name: RefCell<String>,
    /// Whether a kernel, or the test's own host code, has had the chance to read it.
    pub may_be_read: Cell<bool>,
    /// As in [`MemorySpec`]. Everything else here is about the whole buffer, with its gaps.
    strided: Option<(Strides, Poison)>,
    // The views come first, because they must be freed before what they lie in.
    views: RefCell<Vec<View>>,
    store: Store,
    /// What read-only memory must still hold.
    original: RefCell<Option<Rc<Array>>>,
    /// The contents after the last launch, if they came along with the guard zones.
    fetched: RefCell<Option<Vec<u8>>>,
}

impl Memory {
    pub fn new(
        device: &Rc<OpenDevice>,
        contents: &Rc<Array>,
        spec: MemorySpec,
    ) -> Result<Rc<Self>> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let spread = spec
            .strided
            .map(|(strides, gaps)| Rc::new(gaps.around(contents, &strides)));
        let contents = spread.as_ref().unwrap_or(contents);
        let store = match spec.image {
            Some(_) if !device.info.images => return Err(Error::unsupported("needs images")),
            Some(kind) => Store::Image(device.raw.image(
                contents,
                kind,
                spec.permission == Permission::ReadOnly,
            )?),
            None => Store::Buffer(Guarded::new(
                device,
                contents.bytes(),
                contents.layout.size,
                spec.placement,
                spec.is_sliceable,
            )?),
        };
        let original = match spec.permission {
            Permission::ReadOnly => Some(contents.clone()),
            Permission::Writable => None,
        };
        Ok(Rc::new(Self {
            identity: MADE.fetch_add(1, Ordering::Relaxed),
            layout: contents.layout,
            shape: contents.shape,
            name: RefCell::new(spec.name.to_owned()),
            may_be_read: Cell::new(false),
            strided: spec.strided,
            views: RefCell::default(),
            store,
            original: RefCell::new(original),
            fetched: RefCell::new(None),
        }))
    }

    /// Its name, or else its type and shape.
    pub fn label(&self) -> String {
        match self.name.borrow().as_str() {
            "" => format!("Buffer<{}>({})", self.layout.rust_name, self.shape),
            name => name.to_owned(),
        }
    }

    pub fn is_image(&self) -> bool {
        matches!(self.store, Store::Image(..))
    }

    /// The buffer, unless this is an image.
    pub(super) fn guarded(&self) -> Option<&Guarded> {
        match &self.store {
            Store::Buffer(guarded) => Some(guarded),
            Store::Image(..) => None,
        }
    }

    /// The memory, for host code that is not ours.
    pub fn lend(&self) -> Rc<dyn RawMemory> {
        self.may_be_read.set(true);
        if let Some(guarded) = self.guarded() {
            guarded.lend();
        }
        self.raw()
    }

    /// What a kernel is given for the whole of it.
    pub(super) fn as_argument(&self) -> Rc<dyn RawMemory> {
        match self.strided.map_or(0, |(strides, _)| strides.unbacked) {
            0 => self.raw(),
            elements => self.raw().behind(elements * self.layout.size),
        }
    }

    pub(super) fn raw(&self) -> Rc<dyn RawMemory> {
        match &self.store {
            Store::Buffer(guarded) => guarded.buffer().clone(),
            Store::Image(image) => image.clone(),
        }
    }

    /// A sub-buffer over these elements. `alignment` is the device's, in bytes.
    pub(super) fn view(
        &self,
        elements: &Range<usize>,
        alignment: usize,
    ) -> Result<Rc<dyn RawMemory>> {
        if let Some((_, view)) = self
            .views
            .borrow()
            .iter()
            .find(|(known, _)| known == elements)
        {
            return Ok(view.clone());
        }
        let name = self.name.borrow();
        let Some(guarded) = self.guarded() else {
            bail!("`{name}` is an image, and only buffers have views");
        };
        if elements.start > elements.end || elements.end > self.shape.count() {
            let len = counted(self.shape.count(), "element");
            bail!("the view {elements:?} is outside `{name}`, which has {len}");
        }
        let start = elements.start * self.layout.size;
        if !start.is_multiple_of(alignment) {
            let problem = format!(
                "the view {elements:?} of `{name}` starts at byte {start}, and this device needs \
                 a multiple of {alignment}"
            );
            // A test that suits most devices is not wrong because this one asks for more.
            if alignment > USUAL_ALIGNMENT && start.is_multiple_of(USUAL_ALIGNMENT) {
                return Err(Error::unsupported(problem));
            }
            bail!("{problem}");
        }
        let view = guarded.view(start..elements.end * self.layout.size)?;
        self.views
            .borrow_mut()
            .push((elements.clone(), view.clone()));
        Ok(view)
    }

    pub fn read(&self) -> Result<Array> {
        let mut array = Array::zeroed(self.layout, self.shape);
        match &self.store {
            Store::Buffer(guarded) => guarded.read(array.bytes_mut())?,
            Store::Image(image) => image.read(0, array.bytes_mut())?,
        }
        array.clear_padding();
        Ok(array)
    }

    /// The whole buffer, from the bytes that came along with its guard zones if any did.
    fn fetched_or_read(&self, fetched: Option<&[u8]>) -> Result<Array> {
        let Some(bytes) = fetched else {
            return self.read();
        };
        let mut array = Array::from_bytes(self.layout, self.shape, bytes);
        array.clear_padding();
        Ok(array)
    }

    /// The elements of a declarative test's result, once its last launch has ended.
    pub fn read_result(&self) -> Result<Array> {
        let array = self.fetched_or_read(self.fetched.take().as_deref())?;
        Ok(match self.strided {
            Some((strides, _)) => strides.gather(&array),
            None => array,
        })
    }

    /// Fails if a kernel has changed anything between the elements of a tensor.
    pub(super) fn check_gaps(&self, listed: usize) -> Result {
        let Some((strides, gaps)) = self.strided.filter(|(strides, _)| strides.has_gaps()) else {
            return Ok(());
        };
        let now = self.fetched_or_read(self.fetched.borrow().as_deref())?;
        if self
            .original
            .borrow()
            .as_ref()
            .is_some_and(|original| original.bytes() == now.bytes())
        {
            return Ok(());
        }
        let intact = gaps.around(&strides.gather(&now), &strides);
        if intact.bytes() == now.bytes() {
            return Ok(());
        }
        let changed = (0..now.len()).filter(|&index| now.element(index) != intact.element(index));
        let changed: Vec<i64> = changed.map(|index| index as i64).collect();
        let headline = Headline::WrittenBetween {
            tensor: self.label(),
            indices: Indices::new(&changed, listed),
        };
        Err(Failure::new(Kind::OutOfBounds, headline).into())
    }

    fn store(&self, contents: &Array) -> Result {
        match &self.store {
            Store::Buffer(guarded) => guarded.write(contents.bytes()),
            Store::Image(image) => image.write(0, contents.bytes()),
        }
    }

    /// Writes again the elements that it was made with.
    pub fn restore(&self, elements: &Array) -> Result {
        match self.strided {
            Some((strides, gaps)) => self.store(&gaps.around(elements, &strides)),
            None => self.store(elements),
        }
    }

    pub fn write(&self, contents: Array) -> Result {
        self.store(&contents)?;
        if let Some(original) = &mut *self.original.borrow_mut() {
            *original = Rc::new(contents);
        }
        Ok(())
    }

    /// What a kernel did outside this buffer. `parent` is as for [`Guarded::strays`].
    pub(super) fn strays(&self, parent: Option<&[u8]>) -> Result<Option<Strays>> {
        let Some(guarded) = self.guarded() else {
            return Ok(None);
        };
        self.fetched
            .replace(parent.map(|parent| guarded.contents(parent).to_vec()));
        guarded.strays(parent)
    }

    /// The headline for these strays, with at most `listed` runs of indices.
    pub(super) fn out_of_bounds(&self, strays: &Strays, listed: usize) -> Headline {
        let size = self.layout.size as i64;
        let mut indices: Vec<i64> = strays
            .offsets
            .iter()
            .map(|offset| offset.div_euclid(size))
            .collect();
        indices.dedup();
        Headline::OutOfBounds {
            buffer: self.label(),
            len: self.shape.count(),
            access: strays.access,
            indices: Indices::new(&indices, listed),
        }
    }

    /// Fails if this is read-only and has changed, and lists at most `listed` of the changes.
    pub(super) fn check_unchanged(&self, listed: usize) -> Result {
        let Some(original) = &*self.original.borrow() else {
            return Ok(());
        };
        if self.is_known_to_hold(original) {
            return Ok(());
        }
        let now = self.read()?;
        if now.bytes() == original.bytes() {
            return Ok(());
        }
        let dense = self
            .strided
            .map(|(strides, _)| (strides.gather(&now), strides.gather(original)));
        let (now, original) = dense
            .as_ref()
            .map_or((&now, &**original), |(now, original)| (now, original));
        let mut changed = 0;
        let mut rows = Vec::new();
        for index in (0..now.len()).filter(|&index| now.element(index) != original.element(index)) {
            changed += 1;
            if rows.len() < listed {
                rows.push([
                    now.shape.locate(index).to_string(),
                    original.show(index),
                    now.show(index),
                ]);
            }
        }
        let name = self.label();
        let len = counted(now.len(), "element");
        let headline = format!("the input `{name}` was changed in {changed} of {len}");
        Err(Failure::new(Kind::InputModified, headline)
            .detail(Detail::table(["index", "before", "after"], rows, changed))
            .hint(
                "if the kernel may write to it, make it `#[scratch]` or `#[result]` on a `&mut \
                 [T]`, or `device.in_out(..)`",
            )
            .into())
    }

    /// Whether the contents can be seen to equal `array` without another read.
    fn is_known_to_hold(&self, array: &Array) -> bool {
        if let Some(fetched) = self.fetched.take() {
            return fetched == array.bytes();
        }
        self.guarded()
            .is_some_and(|guarded| guarded.in_place() == Some(array.bytes()))
    }
}
