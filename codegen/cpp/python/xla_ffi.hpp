// The parts of XLA's foreign function interface that the handler uses, as its version 0.1 lays them
// out. Declaring them here lets the module build where JAX is absent.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tilewright::python::xla {

inline constexpr int kMajorVersion = 0, kMinorVersion = 1;

struct Context;
struct Error;
struct Metadata;

// XLA calls a handler with this once, when it is registered, to ask for its Metadata.
struct Extension {
  enum { kMetadata = 1 };
  size_t size;
  int type;
  Extension* next;
  Metadata* metadata;
};

// Most of the structs start with this.
struct Header {
  size_t size;
  Extension* extension;
};

struct Version {
  Header header;
  int major, minor;
};

struct Metadata {
  size_t size;
  Version version;
  uint32_t traits;
};

struct NewError {
  enum { kInvalidArgument = 3, kInternal = 13 };
  Header header;
  const char* message;
  int code;
};

struct StreamQuery {
  Header header;
  Context* context;
  void* stream;
};

struct Api {
  Header header;
  Version version;
  const void* internal;
  Error* (*create_error)(NewError*);
  void (*unused[3])();
  Error* (*get_stream)(StreamQuery*);
};

struct Buffer {
  Header header;
  int dtype;
  void* data;
  int64_t rank;
  const int64_t* shape;
};

struct Buffers {
  Header header;
  int64_t count;
  const int* types;
  Buffer** items;
};

struct Text {
  const char* data;
  size_t size;
};

// The handler's one attribute is a text.
struct Attributes {
  Header header;
  int64_t count;
  const int* types;
  Text** names;
  Text** items;
};

struct CallFrame {
  Header header;
  const Api* api;
  Context* context;
  int stage;
  Buffers arguments, results;
  Attributes attributes;
};

}  // namespace tilewright::python::xla
