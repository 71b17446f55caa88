//! Limits the size of the QuickJS heap.
//!
//! The built-in limit throws an error that a script can catch, or `null`, and does not notify the embedder.

#![allow(
    unsafe_code,
    reason = "`Allocator` is an unsafe trait; this implementation counts bytes and forwards each call"
)]

use std::cell::Cell;
use std::ptr::null_mut;
use std::rc::Rc;

use rquickjs::allocator::{Allocator, RustAllocator};

pub struct LimitedHeap {
    remaining_bytes: usize,
    is_exhausted: Rc<Cell<bool>>,
}

impl LimitedHeap {
    pub fn new(bytes: usize, is_exhausted: Rc<Cell<bool>>) -> Self {
        Self { remaining_bytes: bytes, is_exhausted }
    }

    /// Calls `allocate` to replace a block of `old_size` bytes with one of `new_size` bytes. Returns null and sets
    /// `is_exhausted` if the new block would exceed the limit.
    fn allocate_within_limit(
        &mut self,
        old_size: usize,
        new_size: usize,
        allocate: impl FnOnce() -> *mut u8,
    ) -> *mut u8 {
        if new_size > self.remaining_bytes + old_size {
            self.is_exhausted.set(true);
            return null_mut();
        }
        let block = allocate();
        if !block.is_null() {
            // SAFETY: `block` was allocated by `RustAllocator`.
            self.remaining_bytes =
                (self.remaining_bytes + old_size).saturating_sub(unsafe { RustAllocator::usable_size(block) });
        }
        block
    }
}

// SAFETY: `RustAllocator` allocates and frees every block, and null is a valid result of any allocation.
unsafe impl Allocator for LimitedHeap {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.allocate_within_limit(0, size, || RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        self.allocate_within_limit(0, count.saturating_mul(size), || RustAllocator.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        unsafe {
            self.remaining_bytes += RustAllocator::usable_size(block);
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        unsafe {
            self.allocate_within_limit(RustAllocator::usable_size(block), size, || RustAllocator.realloc(block, size))
        }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        unsafe { RustAllocator::usable_size(block) }
    }
}
