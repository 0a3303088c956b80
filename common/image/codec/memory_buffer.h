// A seekable, read-only stream buffer over bytes that it does not copy, like C++23's std::spanbuf.
#pragma once

#include <ios>
#include <streambuf>
#include <string_view>

namespace tessera::image {

class MemoryBuffer : public std::streambuf {
 public:
  // `bytes` must outlive the buffer.
  explicit MemoryBuffer(std::string_view bytes) {
    // The interface takes mutable pointers, but never writes through those of the get area.
    char* const data = const_cast<char*>(bytes.data());
    setg(data, data, data + bytes.size());
  }

 protected:
  pos_type seekoff(off_type offset, std::ios::seekdir origin, std::ios::openmode mode) override {
    if (origin == std::ios::cur) offset += gptr() - eback();
    if (origin == std::ios::end) offset += egptr() - eback();
    return seekpos(offset, mode);
  }

  pos_type seekpos(pos_type position, std::ios::openmode /*mode*/) override {
    const off_type offset = position;
    if (offset < 0 || offset > egptr() - eback()) return off_type{-1};
    setg(eback(), eback() + offset, egptr());
    return position;
  }
};

}  // namespace tessera::image
