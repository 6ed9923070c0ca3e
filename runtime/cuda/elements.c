// The elements that the host reads of arrays on the device. Each copy is a wait, however few its bytes. An array of the
// function's own body stays as it is for as long as it can be read, so a copy takes a whole page of it.
#include "runtime/cuda/session.h"

#include "lib/base/numbers.h"

plica_status fetch_scalar(Call *call, const Value *value, const Array *element) {
    Scalar fetched = {0};
    plica_status status = device_copy(call->engine, &(Array){(char *)&fetched, NULL, value->type}, element);
    call->scalars[value->id] = scalar_load(value->type, &fetched);
    return status;
}

static Page *find_page(Session *session, const Value *array, int64_t number) {
    for (Page *page = session->pages; page < session->pages + PAGE_COUNT; page++)
        if (page->array == array && page->number == number && page->call == session->calls)
            return page;
    return NULL;
}

static char *bytes_of(const Session *session, const Page *page) {
    return (char *)session->readback->pages[page - session->pages];
}

// The oldest page makes room.
static plica_status fetch_page(Call *call, const Value *array, int64_t number, Page **fetched) {
    Session *session = session_of(call);
    const Array *whole = array_of(call, array);
    Page *page = *fetched = &session->pages[session->fetched_pages++ % PAGE_COUNT];
    int64_t start = number * PAGE_BYTES, length = smaller(PAGE_BYTES, array_bytes(whole) - start);
    Array from = {whole->data + start, NULL, PLICA_U8, 1, {length}, {1}, true}, to = from;
    to.data = bytes_of(session, page);
    to.on_device = false;
    *page = (Page){array, number, session->calls};
    plica_status status = await_if_fallible(call);
    return status ? status : device_copy(call->engine, &to, &from);
}

plica_status read_on_host(Call *call, const Node *read) {
    const Value *array = operand(read, 0), *result = read->results.items[0];
    const Array *whole = array_of(call, array);
    int64_t index[MAX_RANK];
    integers_of(call, read_index(read), index);
    Array element = subarray(whole, whole->rank, index);
    if (array->region->owner || !is_packed(whole) || !take_switch(switches_of(call), SWITCH_GPU_FETCH_PAGES)) {
        plica_status status = await_if_fallible(call);
        return status ? status : fetch_scalar(call, result, &element);
    }
    int64_t offset = element.data - whole->data;
    Page *page = find_page(session_of(call), array, offset / PAGE_BYTES);
    plica_status status = page ? PLICA_OK : fetch_page(call, array, offset / PAGE_BYTES, &page);
    call->scalars[result->id] = scalar_load(result->type, bytes_of(session_of(call), page) + offset % PAGE_BYTES);
    return status;
}
