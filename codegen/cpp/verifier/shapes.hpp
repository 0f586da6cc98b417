// Shapes and layouts that reach each path of the kernels, in the words of case.hpp.
#pragma once

namespace tilewright::verifier::shapes {

// ---- Ops that reduce: the reduce and rowwise families ----

// clang-format off
inline constexpr const char* kReducing[] = {
    // Degenerate shapes.
    "scalar", "1", "1x1x1 axes=02", "37 axes=", "5x7 axes= in=order:10", "0x2", "3x0x5 axes=2",
    // Whole tensors.
    "48", "200 in=start:1", "15x12x3x5 axes=0123", "15x12x3x5 axes=3102 in=order:2031 keepdims",
    "40x50 axes=01 in=pad:6",
    // Many packed short rows, and padded ones.
    "1500x3", "700x7 in=start:1", "300x17 inplace", "515x8", "130x46 in=start:3 out=start:1",
    "65x24 in=pad:8 out=pad:8", "33x46 in=pad:1 out=pad:3", "9x769 in=pad:7 out=pad:7 inplace",
    "4x6x128 in=pad:8,order:102 keepdims", "300x16 in=pad:8 out=pad:8,start:1",
    // Columns: wide, odd, narrow and tall.
    "33x512 axes=0", "70x257 axes=0", "5x1031 axes=0 in=start:1", "2x2048 axes=0 inplace",
    "1000x3 axes=0", "515x7 axes=0 keepdims", "280x82 axes=0", "300x64 axes=0 in=pad:8 out=pad:8",
    "9001x4 axes=0", "2050x33 axes=0", "90x40 in=order:10", "90x40 axes=0 in=order:10 out=order:10",
    // A middle axis.
    "6x35x48 axes=1", "5x130x7 axes=1 inplace", "2x3x4 axes=1 out=order:210", "40x3x9x9 axes=1",
    // Reduced axes on both sides of a kept one, and permuted.
    "9x12x64 axes=02", "16x5x7x7 axes=023 keepdims", "300x3x33 axes=20", "4x5x6x7 axes=13",
    "2x3x3x520 axes=13", "3x2x2x3x515 axes=024",
    "6x10x12 axes=12 in=order:021", "3x4x5x6x7 axes=413 in=order:30241 out=order:43210",
    "5x5x64x12x16 axes=1234 in=order:43201",
    "2x1x2x2x3x2x1x2x2x2x3x2 axes=01479b in=order:1032547698ba",
    // Groups of channels; pooling; rows for which boxes take turns, fold, or form a cluster.
    "1030x4x6 axes=02", "2x1100x8x3 axes=13 inplace", "40x2x56x2 axes=13", "3001x2x2 axes=1",
    "24x3x256 axes=02", "700x72 axes=0", "45x133 axes=0 out=start:1",
    // Negative, zero and wide strides.
    "7x100 in=flip:1", "7x96 in=flip:0 out=flip:01", "50x20 axes=0 in=flip:01", "6x5x8 axes=02 in=flip:0",
    "9x40 in=zero:1", "9x64 in=zero:0", "6x7x8 axes=01 in=zero:1", "11x70 in=step:2 out=step:3",
    "30x21 axes=0 in=step:3 out=step:2",
    // Scalars.
    "19x33 scalars data=integers", "40x70 axes=0 scalars data=integers out=step:2",
    "2x20000 scalars data=integers", "6000x5 axes=0 scalars data=integers",
    "5x300 alpha data=integers", "6x128 scalars data=random",
    // A row's bits, wherever it lies.
    "7x5 invariant data=random", "70x100 invariant data=random", "7x1027 invariant data=random",
    "5x4096 invariant data=random", "3x20001 invariant data=random",
    // Each kind of data on rows of several lengths and on columns, whatever the rotation gives.
    "96x3 data=special", "64x33 data=special", "24x520 data=special", "130x64 axes=0 data=special",
    "6x9000 data=special", "9x33 data=negative", "9x33 data=positive", "33x9 axes=0 data=negative",
    "20x3 data=offset", "4x1000 data=offset", "200x8 axes=0 data=offset", "60x5 data=wide",
    "9x1000 data=integers", "9x1000 data=random",
};

// With several inputs.
inline constexpr const char* kReducingBroadcasts[] = {
    "12x64 rest=ones:0", "12x65 last=ones:0 inplace", "12x64 last=ones:1", "20x9 rest=ones:01",
    "40x32 axes=0 rest=ones:1", "40x33 axes=0 last=ones:0", "4x6x16 axes=1 rest=ones:02",
    "3x5x832 axes=12 rest=ones:02", "12x2x1040 axes=02 last=ones:01 inplace",
    "4x6x16 axes=12 last=ones:1", "9x128 rest=start:1", "24x40 last=order:10", "9x64 rest=flip:1",
    "7x16 invariant data=random in=zero:0 rest=pad:0",
};

// With an input and an output that have one value a row.
inline constexpr const char* kRowsInPlace[] = {
    "300x5 inplace", "9x2000 inplace", "2x70000 inplace", "9001x4 axes=0 inplace", "64x2x999 axes=02 inplace",
};

// With several inputs, in any family: one is a number, on each way of loading it.
inline constexpr const char* kNumbers[] = {
    "scalar number=last", "9x256 number=first", "33x47 number=last", "70x64 axes=0 number=last",
    "40x72 in=order:10 number=first", "3x9001 number=last", "6x10x12 axes=02 number=last in=start:1",
};

// With subscripts: rows of whole runs that hold them or not, with keys of each kind.
inline constexpr const char* kSubscripts[] = {
    "67x256 keys=ones:1 data=random", "67x256 keys=ones:1 data=special", "67x256 keys=ones:1 data=spikes",
    "40x3x64 keys=ones:12 left=2 data=integers", "40x3x64 keys=ones:12 data=random scalars",
    "9x4x264 axes=1 keys=ones:2 data=integers", "300x5 left=0 data=special", "300x5 left=0 data=spikes",
    "3x20000 keys=ones:1 data=integers", "5x3x6x32 axes=12 keys=ones:3 data=random",
    "67x256 keys=ones:1 left=1 inplace", "300x5 keys=ones:1 left=1 inplace", "3x20001 keys=ones:1 left=1 inplace",
};

// With `random`: a seed that holds along runs, which are aligned among the positions or not.
inline constexpr const char* kSeeds[] = {
    "9x512 keys=ones:01", "9x512 keys=ones:1 scalars", "7x1026 keys=ones:01 in=pad:6 out=pad:6",
    "64x72 axes=0 keys=ones:01", "3x9000 keys=ones:01 in=start:1 out=start:1",
    "12x2x1040 axes=02 keys=ones:012",
};

// With a scan: several chunks of rows that are split or not, along memory and across it.
inline constexpr const char* kScans[] = {
    "40x9001 data=integers", "3x30000 data=random", "2x40000 data=offset", "3x20000 data=special",
    "300x2100 axes=0 data=integers", "3x5x3000 axes=02 in=start:1 data=integers",
    "2x70001 data=random", "2x70000 data=integers in=start:1", "1x70000 data=special",
    "3x40003 data=negative",
};

// For ops that have a value for an empty row.
inline constexpr const char* kEmptyRows[] = {
    "1x0", "0", "0x300 axes=0", "3x0x4 axes=12 keepdims", "5x0 scalars data=integers",
};

// The largest are CK's own.
inline constexpr const char* kReducingFull[] = {
    "65536x33 axes=0", "100000x3 axes=0", "70000x2", "20001x13", "3x50000x2 axes=1",
    "1x1000003 inplace", "1x1048576 invariant data=random",
    "64x8x4096 axes=02", "4096x256 invariant data=random", "3x300001 invariant data=random",
    "64x4x280x82 axes=0123", "64x4x280x82 axes=012", "64x4x280x82 axes=013", "64x4x280x82 axes=023",
    "64x4x280x82 axes=123", "64x4x280x82 axes=0", "64x4x280x82 axes=1", "64x4x280x82 axes=2",
    "64x4x280x82 axes=3", "128x128x8 axes=12", "32x256x16x16 axes=23", "16x32x32x128 axes=12",
    "3x3x3x3x3x3x3x3x3x3x3x3 axes=012",
};

inline constexpr int kRowLengths[] = {
    1, 2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 40, 63, 64, 65, 127, 128, 129, 255, 256,
    257, 384, 512, 769, 1023, 1024, 1025, 2048, 3072, 4095, 4096, 4097, 8192, 16384, 32768, 32769,
    100000,
};

inline constexpr int kRowLengthsFull[] = {
    6, 10, 11, 13, 14, 18, 19, 20, 21, 22, 23, 25, 26, 27, 28, 29, 30, 34, 35, 36, 37, 38, 39, 46, 48,
    96, 192, 511, 513, 768, 1536, 2047, 2049, 5120, 7168, 8191, 8193, 12288, 16383, 16385, 32767,
    65536, 65537, 128256, 151936, 262144, 262145, 1048577,
};

// ---- The elementwise family ----

inline constexpr const char* kElementwise[] = {
    // Flat.
    "scalar", "1", "0", "3x0x2", "1x1x1x1 in=order:3120", "7", "32", "513", "516", "1024", "4099",
    "40003", "4x16x32x8", "2051 inplace", "3000 scalars", "600 scalars data=special",
    // Misaligned alike, and differently.
    "2500 in=start:1 out=start:1", "2500 in=start:1", "2501 out=start:3",
    "2500 in=start:2 rest=start:5 out=start:7", "1030 in=start:3 inplace",
    "300x16 in=pad:8 out=pad:8,start:1",
    // Padded, strided and reversed.
    "33x64 in=pad:8 out=pad:16", "33x46 in=pad:1", "9x769 out=pad:3", "200x3 in=pad:1",
    "17x40 in=pad:8 inplace", "900 in=step:2 out=step:3", "1000 in=flip:0", "20x64 out=flip:0",
    "12x33 in=flip:01 out=flip:1", "24x48 in=order:10 out=order:10 inplace",
    // Broadcast along each axis, with even and odd inner lengths.
    "40x64 last=ones:0", "40x64 last=ones:1", "40x64 last=ones:01", "70x33 last=ones:0",
    "70x33 last=ones:1", "500x3 last=ones:0", "500x3 last=ones:1", "6x10x32 last=ones:1",
    "6x10x32 last=ones:02", "4x9x7x7 last=ones:023", "30x48 in=zero:0 rest=ones:1",
    "12x128 rest=ones:0,start:1 inplace",
    // Transposes.
    "64x64 in=order:10", "136x192 in=order:10", "131x157 in=order:10", "67x33 out=order:10",
    "128x144 last=order:10", "65x70 in=order:10 rest=pad:2", "48x80 in=order:10 last=ones:0",
    "72x40 in=order:10,start:1 out=pad:1", "40x72 in=order:10,flip:0", "3x40x48 in=order:021",
    "33x5x47 in=order:210",
    // Images: a very short fast axis, on either side.
    "2x3x31x40 in=order:0231", "2x31x40x3 in=order:0312", "4x2048 in=order:10", "2051x2 in=order:10",
    "70x259 in=order:10", "66x45x7 in=order:120 out=start:1", "130x385 in=order:10,start:3",
    // Permutes.
    "6x10x64 in=order:102", "5x9x3x12 in=order:0213", "8x2x3x4x5x8 in=order:543210",
    "8x2x3x4x5x8 in=order:205314", "6x7x5x8x4 in=order:31402 out=order:10243",
    "2x2x2x2x2x2x3x2x2x1x2x2 in=order:b0a192837465",
    // Each kind of data, whatever the rotation gives.
    "512x4 data=special", "8000 data=wide", "4000 data=random", "2000 data=positive",
};

inline constexpr const char* kElementwiseFull[] = {
    "1048579", "300000 data=wide", "1024x1024 in=order:10", "1025x771 in=order:10",
    "70001x5 in=order:10", "5x70001 in=order:10", "4x16x32x32", "2x224x224x3 in=order:0312",
    "2x3x224x224 in=order:0231", "700x1001 last=ones:0", "700x1001 last=ones:1",
    "12x11x10x9x8x7 in=order:350142", "3x3x3x3x3x3x3x3x3x3x3x3 in=order:ba9876543210",
};
// clang-format on

}  // namespace tilewright::verifier::shapes
