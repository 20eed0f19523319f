//! What librdkafka offers and its Rust binding does not pass on.

#![expect(unsafe_code, reason = "rdkafka has no safe way to these")]

use std::borrow::Cow;
use std::ffi::{CStr, CString};
use std::{ptr, slice};

use rdkafka::bindings::{
    rd_kafka_flush, rd_kafka_header_get_all, rd_kafka_mem_free, rd_kafka_memberid,
    rd_kafka_message_headers, rd_kafka_message_leader_epoch,
    rd_kafka_topic_partition_get_leader_epoch, rd_kafka_topic_partition_set_leader_epoch,
};
use rdkafka::client::Client;
use rdkafka::error::IsError;
use rdkafka::message::BorrowedMessage;
use rdkafka::{ClientContext, Offset, TopicPartitionList};

/// The name that the group's coordinator has given a consumer, while it has one.
pub(super) fn member_id(client: &Client<impl ClientContext>) -> Option<CString> {
    // SAFETY: the client is alive. The call gives null or a string of our own, which is copied
    // before it is freed.
    unsafe {
        let native = ptr::NonNull::new(rd_kafka_memberid(client.native_ptr()))?.as_ptr();
        let id = CStr::from_ptr(native).to_owned();
        rd_kafka_mem_free(client.native_ptr(), native.cast());
        (!id.is_empty()).then_some(id)
    }
}

/// Lets a producer send batches that are not full, for a millisecond. Tells whether all records have
/// arrived or failed. rdkafka's own flush allows no time for that, and then sleeps for 100 ms.
pub(super) fn flush_briefly(client: &Client<impl ClientContext>) -> bool {
    // SAFETY: the client is alive.
    !unsafe { rd_kafka_flush(client.native_ptr(), 1) }.is_error()
}

/// Which of its partition's leaders wrote a record. With it, an offset tells of a truncated log.
pub(super) type LeaderEpoch = i32;

pub(super) const NO_EPOCH: LeaderEpoch = -1;

#[inline]
pub(super) fn leader_epoch(record: &BorrowedMessage<'_>) -> LeaderEpoch {
    // SAFETY: the record is alive, and a consumer has fetched it.
    unsafe { rd_kafka_message_leader_epoch(record.ptr()) }
}

/// That of the partition at `position` in a list.
pub(super) fn leader_epoch_at(list: &TopicPartitionList, position: usize) -> LeaderEpoch {
    assert!(position < list.count());
    // SAFETY: the list is alive, and has an element there.
    unsafe { rd_kafka_topic_partition_get_leader_epoch((*list.ptr()).elems.add(position)) }
}

pub(super) fn push_offset(
    list: &mut TopicPartitionList,
    (topic, partition): (&str, i32),
    offset: i64,
    epoch: LeaderEpoch,
) {
    list.add_partition_offset(topic, partition, Offset::Offset(offset))
        .expect("an offset is not negative");
    // SAFETY: the list is alive, and nothing else refers to the element that it has just got.
    unsafe {
        rd_kafka_topic_partition_set_leader_epoch((*list.ptr()).elems.add(list.count() - 1), epoch);
    }
}

pub(super) type Header<'m> = (Cow<'m, str>, Option<&'m [u8]>);

/// A record's headers. rdkafka's own iterator panics at a name that is not UTF-8.
pub(super) fn headers<'m>(record: &'m BorrowedMessage<'_>) -> Vec<Header<'m>> {
    let mut list = ptr::null_mut();
    let mut headers = Vec::new();
    // SAFETY: the record is alive, and owns the list.
    if unsafe { rd_kafka_message_headers(record.ptr(), &raw mut list) }.is_error() {
        return headers;
    }
    let mut name = ptr::null();
    let mut value = ptr::null();
    let mut size = 0;
    // SAFETY: a call that succeeds gives a string, and null or `size` bytes. Both stay as they are
    // for as long as the record lives.
    unsafe {
        while !rd_kafka_header_get_all(
            list,
            headers.len(),
            &raw mut name,
            &raw mut value,
            &raw mut size,
        )
        .is_error()
        {
            let value = (!value.is_null()).then(|| slice::from_raw_parts(value.cast(), size));
            headers.push((CStr::from_ptr(name).to_string_lossy(), value));
        }
    }
    headers
}
