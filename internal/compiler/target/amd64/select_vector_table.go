package amd64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// vectorKind is a family of SIMD instructions that are selected in the same way.
type vectorKind uint8

const (
	vectorSequence vectorKind = iota // belongs to no family, and has no row in the table
	vectorUnary                      // op x[, imm]
	vectorWiden                      // op x, which reads only the low half
	vectorBinary                     // op x, y
	vectorSwapped                    // op y, x
	vectorFamily                     // family[lane] x, y
	vectorNeg
	vectorShift
	vectorExtend    // lane is that of the operand
	vectorExtendMul // likewise
	vectorMinMax
	vectorFloatAbs
	vectorFloatNeg

	vectorCompare
	vectorFloatCompare
	vectorNot
	vectorAnd
	vectorAndNot
	vectorBitselect
	vectorAnyTrue
	vectorAllTrue
	vectorBitmask

	vectorSplat
	vectorExtract
	vectorReplace
	vectorShuffle
	vectorSwizzle
)

// vectorRule says how to select a SIMD instruction. Its kind decides which other fields matter.
type vectorRule struct {
	kind         vectorKind
	lane         laneSize
	signed, high bool
	cond         ir.Cond
	shift        shiftKind
	imm          uint8
	op           opcode
	family       *byLane
}

var vectorRules = [wasm.NumOpcodes]vectorRule{
	wasm.OpV128Not:       {kind: vectorNot},
	wasm.OpV128And:       {kind: vectorAnd},
	wasm.OpV128Andnot:    {kind: vectorAndNot},
	wasm.OpV128Or:        {kind: vectorBinary, op: opPor},
	wasm.OpV128Xor:       {kind: vectorBinary, op: opPxor},
	wasm.OpV128Bitselect: {kind: vectorBitselect},
	wasm.OpV128AnyTrue:   {kind: vectorAnyTrue},
	wasm.OpI8x16Shuffle:  {kind: vectorShuffle, lane: 1},
	wasm.OpI8x16Swizzle:  {kind: vectorSwizzle, lane: 1},

	wasm.OpI8x16Splat:        {kind: vectorSplat, lane: 1},
	wasm.OpI8x16ExtractLaneS: {kind: vectorExtract, lane: 1, signed: true},
	wasm.OpI8x16ExtractLaneU: {kind: vectorExtract, lane: 1},
	wasm.OpI8x16ReplaceLane:  {kind: vectorReplace, lane: 1},
	wasm.OpI8x16AllTrue:      {kind: vectorAllTrue, lane: 1},
	wasm.OpI8x16Bitmask:      {kind: vectorBitmask, lane: 1},
	wasm.OpI8x16Eq:           {kind: vectorCompare, lane: 1, cond: ir.Eq},
	wasm.OpI8x16Ne:           {kind: vectorCompare, lane: 1, cond: ir.Ne},
	wasm.OpI8x16LtS:          {kind: vectorCompare, lane: 1, cond: ir.LtS},
	wasm.OpI8x16GtS:          {kind: vectorCompare, lane: 1, cond: ir.GtS},
	wasm.OpI8x16LeS:          {kind: vectorCompare, lane: 1, cond: ir.LeS},
	wasm.OpI8x16GeS:          {kind: vectorCompare, lane: 1, cond: ir.GeS},
	wasm.OpI8x16LtU:          {kind: vectorCompare, lane: 1, cond: ir.LtU},
	wasm.OpI8x16GtU:          {kind: vectorCompare, lane: 1, cond: ir.GtU},
	wasm.OpI8x16LeU:          {kind: vectorCompare, lane: 1, cond: ir.LeU},
	wasm.OpI8x16GeU:          {kind: vectorCompare, lane: 1, cond: ir.GeU},
	wasm.OpI8x16Shl:          {kind: vectorShift, lane: 1, shift: shiftLeft},
	wasm.OpI8x16ShrS:         {kind: vectorShift, lane: 1, shift: shiftSigned},
	wasm.OpI8x16ShrU:         {kind: vectorShift, lane: 1, shift: shiftRight},
	wasm.OpI8x16Neg:          {kind: vectorNeg, lane: 1},
	wasm.OpI8x16Abs:          {kind: vectorUnary, lane: 1, op: 0x1c | vex38},
	wasm.OpI8x16Add:          {kind: vectorFamily, lane: 1, family: &opPadd},
	wasm.OpI8x16Sub:          {kind: vectorFamily, lane: 1, family: &opPsub},
	wasm.OpI8x16MinS:         {kind: vectorFamily, lane: 1, family: &opPmins},
	wasm.OpI8x16MinU:         {kind: vectorFamily, lane: 1, family: &opPminu},
	wasm.OpI8x16MaxS:         {kind: vectorFamily, lane: 1, family: &opPmaxs},
	wasm.OpI8x16MaxU:         {kind: vectorFamily, lane: 1, family: &opPmaxu},
	wasm.OpI8x16AddSatS:      {kind: vectorBinary, lane: 1, op: 0xec | vex66 | commutes},
	wasm.OpI8x16AddSatU:      {kind: vectorBinary, lane: 1, op: opPaddusb},
	wasm.OpI8x16SubSatS:      {kind: vectorBinary, lane: 1, op: 0xe8 | vex66},
	wasm.OpI8x16SubSatU:      {kind: vectorBinary, lane: 1, op: 0xd8 | vex66},
	wasm.OpI8x16AvgrU:        {kind: vectorBinary, lane: 1, op: 0xe0 | vex66 | commutes},
	wasm.OpI8x16NarrowI16x8S: {kind: vectorBinary, lane: 1, op: opPacksswb},
	wasm.OpI8x16NarrowI16x8U: {kind: vectorBinary, lane: 1, op: 0x67 | vex66},

	wasm.OpI16x8Splat:            {kind: vectorSplat, lane: 2},
	wasm.OpI16x8ExtractLaneS:     {kind: vectorExtract, lane: 2, signed: true},
	wasm.OpI16x8ExtractLaneU:     {kind: vectorExtract, lane: 2},
	wasm.OpI16x8ReplaceLane:      {kind: vectorReplace, lane: 2},
	wasm.OpI16x8AllTrue:          {kind: vectorAllTrue, lane: 2},
	wasm.OpI16x8Bitmask:          {kind: vectorBitmask, lane: 2},
	wasm.OpI16x8Eq:               {kind: vectorCompare, lane: 2, cond: ir.Eq},
	wasm.OpI16x8Ne:               {kind: vectorCompare, lane: 2, cond: ir.Ne},
	wasm.OpI16x8LtS:              {kind: vectorCompare, lane: 2, cond: ir.LtS},
	wasm.OpI16x8GtS:              {kind: vectorCompare, lane: 2, cond: ir.GtS},
	wasm.OpI16x8LeS:              {kind: vectorCompare, lane: 2, cond: ir.LeS},
	wasm.OpI16x8GeS:              {kind: vectorCompare, lane: 2, cond: ir.GeS},
	wasm.OpI16x8LtU:              {kind: vectorCompare, lane: 2, cond: ir.LtU},
	wasm.OpI16x8GtU:              {kind: vectorCompare, lane: 2, cond: ir.GtU},
	wasm.OpI16x8LeU:              {kind: vectorCompare, lane: 2, cond: ir.LeU},
	wasm.OpI16x8GeU:              {kind: vectorCompare, lane: 2, cond: ir.GeU},
	wasm.OpI16x8Shl:              {kind: vectorShift, lane: 2, shift: shiftLeft},
	wasm.OpI16x8ShrS:             {kind: vectorShift, lane: 2, shift: shiftSigned},
	wasm.OpI16x8ShrU:             {kind: vectorShift, lane: 2, shift: shiftRight},
	wasm.OpI16x8Neg:              {kind: vectorNeg, lane: 2},
	wasm.OpI16x8Abs:              {kind: vectorUnary, lane: 2, op: 0x1d | vex38},
	wasm.OpI16x8Add:              {kind: vectorFamily, lane: 2, family: &opPadd},
	wasm.OpI16x8Sub:              {kind: vectorFamily, lane: 2, family: &opPsub},
	wasm.OpI16x8MinS:             {kind: vectorFamily, lane: 2, family: &opPmins},
	wasm.OpI16x8MinU:             {kind: vectorFamily, lane: 2, family: &opPminu},
	wasm.OpI16x8MaxS:             {kind: vectorFamily, lane: 2, family: &opPmaxs},
	wasm.OpI16x8MaxU:             {kind: vectorFamily, lane: 2, family: &opPmaxu},
	wasm.OpI16x8AddSatS:          {kind: vectorBinary, lane: 2, op: 0xed | vex66 | commutes},
	wasm.OpI16x8AddSatU:          {kind: vectorBinary, lane: 2, op: 0xdd | vex66 | commutes},
	wasm.OpI16x8SubSatS:          {kind: vectorBinary, lane: 2, op: 0xe9 | vex66},
	wasm.OpI16x8SubSatU:          {kind: vectorBinary, lane: 2, op: 0xd9 | vex66},
	wasm.OpI16x8AvgrU:            {kind: vectorBinary, lane: 2, op: 0xe3 | vex66 | commutes},
	wasm.OpI16x8NarrowI32x4S:     {kind: vectorBinary, lane: 2, op: 0x6b | vex66},
	wasm.OpI16x8NarrowI32x4U:     {kind: vectorBinary, lane: 2, op: 0x2b | vex38},
	wasm.OpI16x8Mul:              {kind: vectorBinary, lane: 2, op: opPmullw},
	wasm.OpI16x8ExtendLowI8x16S:  {kind: vectorExtend, lane: 1, signed: true},
	wasm.OpI16x8ExtendLowI8x16U:  {kind: vectorExtend, lane: 1},
	wasm.OpI16x8ExtendHighI8x16S: {kind: vectorExtend, lane: 1, signed: true, high: true},
	wasm.OpI16x8ExtendHighI8x16U: {kind: vectorExtend, lane: 1, high: true},
	wasm.OpI16x8ExtmulLowI8x16S:  {kind: vectorExtendMul, lane: 1, signed: true},
	wasm.OpI16x8ExtmulLowI8x16U:  {kind: vectorExtendMul, lane: 1},
	wasm.OpI16x8ExtmulHighI8x16S: {kind: vectorExtendMul, lane: 1, signed: true, high: true},
	wasm.OpI16x8ExtmulHighI8x16U: {kind: vectorExtendMul, lane: 1, high: true},

	wasm.OpI32x4Splat:            {kind: vectorSplat, lane: 4},
	wasm.OpI32x4ExtractLane:      {kind: vectorExtract, lane: 4},
	wasm.OpI32x4ReplaceLane:      {kind: vectorReplace, lane: 4},
	wasm.OpI32x4AllTrue:          {kind: vectorAllTrue, lane: 4},
	wasm.OpI32x4Bitmask:          {kind: vectorBitmask, lane: 4},
	wasm.OpI32x4Eq:               {kind: vectorCompare, lane: 4, cond: ir.Eq},
	wasm.OpI32x4Ne:               {kind: vectorCompare, lane: 4, cond: ir.Ne},
	wasm.OpI32x4LtS:              {kind: vectorCompare, lane: 4, cond: ir.LtS},
	wasm.OpI32x4GtS:              {kind: vectorCompare, lane: 4, cond: ir.GtS},
	wasm.OpI32x4LeS:              {kind: vectorCompare, lane: 4, cond: ir.LeS},
	wasm.OpI32x4GeS:              {kind: vectorCompare, lane: 4, cond: ir.GeS},
	wasm.OpI32x4LtU:              {kind: vectorCompare, lane: 4, cond: ir.LtU},
	wasm.OpI32x4GtU:              {kind: vectorCompare, lane: 4, cond: ir.GtU},
	wasm.OpI32x4LeU:              {kind: vectorCompare, lane: 4, cond: ir.LeU},
	wasm.OpI32x4GeU:              {kind: vectorCompare, lane: 4, cond: ir.GeU},
	wasm.OpI32x4Shl:              {kind: vectorShift, lane: 4, shift: shiftLeft},
	wasm.OpI32x4ShrS:             {kind: vectorShift, lane: 4, shift: shiftSigned},
	wasm.OpI32x4ShrU:             {kind: vectorShift, lane: 4, shift: shiftRight},
	wasm.OpI32x4Neg:              {kind: vectorNeg, lane: 4},
	wasm.OpI32x4Abs:              {kind: vectorUnary, lane: 4, op: 0x1e | vex38},
	wasm.OpI32x4Add:              {kind: vectorFamily, lane: 4, family: &opPadd},
	wasm.OpI32x4Sub:              {kind: vectorFamily, lane: 4, family: &opPsub},
	wasm.OpI32x4MinS:             {kind: vectorFamily, lane: 4, family: &opPmins},
	wasm.OpI32x4MinU:             {kind: vectorFamily, lane: 4, family: &opPminu},
	wasm.OpI32x4MaxS:             {kind: vectorFamily, lane: 4, family: &opPmaxs},
	wasm.OpI32x4MaxU:             {kind: vectorFamily, lane: 4, family: &opPmaxu},
	wasm.OpI32x4Mul:              {kind: vectorBinary, lane: 4, op: 0x40 | vex38 | commutes},
	wasm.OpI32x4DotI16x8S:        {kind: vectorBinary, lane: 4, op: opPmaddwd},
	wasm.OpI32x4ExtendLowI16x8S:  {kind: vectorExtend, lane: 2, signed: true},
	wasm.OpI32x4ExtendLowI16x8U:  {kind: vectorExtend, lane: 2},
	wasm.OpI32x4ExtendHighI16x8S: {kind: vectorExtend, lane: 2, signed: true, high: true},
	wasm.OpI32x4ExtendHighI16x8U: {kind: vectorExtend, lane: 2, high: true},
	wasm.OpI32x4ExtmulLowI16x8S:  {kind: vectorExtendMul, lane: 2, signed: true},
	wasm.OpI32x4ExtmulLowI16x8U:  {kind: vectorExtendMul, lane: 2},
	wasm.OpI32x4ExtmulHighI16x8S: {kind: vectorExtendMul, lane: 2, signed: true, high: true},
	wasm.OpI32x4ExtmulHighI16x8U: {kind: vectorExtendMul, lane: 2, high: true},

	wasm.OpI64x2Splat:            {kind: vectorSplat, lane: 8},
	wasm.OpI64x2ExtractLane:      {kind: vectorExtract, lane: 8},
	wasm.OpI64x2ReplaceLane:      {kind: vectorReplace, lane: 8},
	wasm.OpI64x2AllTrue:          {kind: vectorAllTrue, lane: 8},
	wasm.OpI64x2Bitmask:          {kind: vectorBitmask, lane: 8},
	wasm.OpI64x2Eq:               {kind: vectorCompare, lane: 8, cond: ir.Eq},
	wasm.OpI64x2Ne:               {kind: vectorCompare, lane: 8, cond: ir.Ne},
	wasm.OpI64x2LtS:              {kind: vectorCompare, lane: 8, cond: ir.LtS},
	wasm.OpI64x2GtS:              {kind: vectorCompare, lane: 8, cond: ir.GtS},
	wasm.OpI64x2LeS:              {kind: vectorCompare, lane: 8, cond: ir.LeS},
	wasm.OpI64x2GeS:              {kind: vectorCompare, lane: 8, cond: ir.GeS},
	wasm.OpI64x2Shl:              {kind: vectorShift, lane: 8, shift: shiftLeft},
	wasm.OpI64x2ShrS:             {kind: vectorShift, lane: 8, shift: shiftSigned},
	wasm.OpI64x2ShrU:             {kind: vectorShift, lane: 8, shift: shiftRight},
	wasm.OpI64x2Neg:              {kind: vectorNeg, lane: 8},
	wasm.OpI64x2Add:              {kind: vectorFamily, lane: 8, family: &opPadd},
	wasm.OpI64x2Sub:              {kind: vectorFamily, lane: 8, family: &opPsub},
	wasm.OpI64x2ExtendLowI32x4S:  {kind: vectorExtend, lane: 4, signed: true},
	wasm.OpI64x2ExtendLowI32x4U:  {kind: vectorExtend, lane: 4},
	wasm.OpI64x2ExtendHighI32x4S: {kind: vectorExtend, lane: 4, signed: true, high: true},
	wasm.OpI64x2ExtendHighI32x4U: {kind: vectorExtend, lane: 4, high: true},
	wasm.OpI64x2ExtmulLowI32x4S:  {kind: vectorExtendMul, lane: 4, signed: true},
	wasm.OpI64x2ExtmulLowI32x4U:  {kind: vectorExtendMul, lane: 4},
	wasm.OpI64x2ExtmulHighI32x4S: {kind: vectorExtendMul, lane: 4, signed: true, high: true},
	wasm.OpI64x2ExtmulHighI32x4U: {kind: vectorExtendMul, lane: 4, high: true},

	wasm.OpF32x4Splat:       {kind: vectorSplat, lane: 4},
	wasm.OpF32x4ExtractLane: {kind: vectorExtract, lane: 4},
	wasm.OpF32x4ReplaceLane: {kind: vectorReplace, lane: 4},
	wasm.OpF32x4Eq:          {kind: vectorFloatCompare, lane: 4, imm: floatEq},
	wasm.OpF32x4Ne:          {kind: vectorFloatCompare, lane: 4, imm: floatNe},
	wasm.OpF32x4Lt:          {kind: vectorFloatCompare, lane: 4, imm: floatLt},
	wasm.OpF32x4Gt:          {kind: vectorFloatCompare, lane: 4, imm: floatGt},
	wasm.OpF32x4Le:          {kind: vectorFloatCompare, lane: 4, imm: floatLe},
	wasm.OpF32x4Ge:          {kind: vectorFloatCompare, lane: 4, imm: floatGe},
	wasm.OpF32x4Add:         {kind: vectorBinary, lane: 4, op: opFAdd | vexNone},
	wasm.OpF32x4Sub:         {kind: vectorBinary, lane: 4, op: opFSub | vexNone},
	wasm.OpF32x4Mul:         {kind: vectorBinary, lane: 4, op: opFMul | vexNone},
	wasm.OpF32x4Div:         {kind: vectorBinary, lane: 4, op: opFDiv | vexNone},
	wasm.OpF32x4Min:         {kind: vectorMinMax, lane: 4, op: opFMin},
	wasm.OpF32x4Max:         {kind: vectorMinMax, lane: 4, op: opFMax},
	wasm.OpF32x4Pmin:        {kind: vectorSwapped, lane: 4, op: opFMin | vexNone},
	wasm.OpF32x4Pmax:        {kind: vectorSwapped, lane: 4, op: opFMax | vexNone},
	wasm.OpF32x4Abs:         {kind: vectorFloatAbs, lane: 4},
	wasm.OpF32x4Neg:         {kind: vectorFloatNeg, lane: 4},
	wasm.OpF32x4Sqrt:        {kind: vectorUnary, lane: 4, op: opSqrt | vexNone},
	wasm.OpF32x4Ceil:        {kind: vectorUnary, lane: 4, op: opRoundps, imm: roundUp},
	wasm.OpF32x4Floor:       {kind: vectorUnary, lane: 4, op: opRoundps, imm: roundDown},
	wasm.OpF32x4Trunc:       {kind: vectorUnary, lane: 4, op: opRoundps, imm: roundToZero},
	wasm.OpF32x4Nearest:     {kind: vectorUnary, lane: 4, op: opRoundps, imm: roundNearest},

	wasm.OpF64x2Splat:       {kind: vectorSplat, lane: 8},
	wasm.OpF64x2ExtractLane: {kind: vectorExtract, lane: 8},
	wasm.OpF64x2ReplaceLane: {kind: vectorReplace, lane: 8},
	wasm.OpF64x2Eq:          {kind: vectorFloatCompare, lane: 8, imm: floatEq},
	wasm.OpF64x2Ne:          {kind: vectorFloatCompare, lane: 8, imm: floatNe},
	wasm.OpF64x2Lt:          {kind: vectorFloatCompare, lane: 8, imm: floatLt},
	wasm.OpF64x2Gt:          {kind: vectorFloatCompare, lane: 8, imm: floatGt},
	wasm.OpF64x2Le:          {kind: vectorFloatCompare, lane: 8, imm: floatLe},
	wasm.OpF64x2Ge:          {kind: vectorFloatCompare, lane: 8, imm: floatGe},
	wasm.OpF64x2Add:         {kind: vectorBinary, lane: 8, op: opFAdd | vex66},
	wasm.OpF64x2Sub:         {kind: vectorBinary, lane: 8, op: opFSub | vex66},
	wasm.OpF64x2Mul:         {kind: vectorBinary, lane: 8, op: opFMul | vex66},
	wasm.OpF64x2Div:         {kind: vectorBinary, lane: 8, op: opFDiv | vex66},
	wasm.OpF64x2Min:         {kind: vectorMinMax, lane: 8, op: opFMin},
	wasm.OpF64x2Max:         {kind: vectorMinMax, lane: 8, op: opFMax},
	wasm.OpF64x2Pmin:        {kind: vectorSwapped, lane: 8, op: opFMin | vex66},
	wasm.OpF64x2Pmax:        {kind: vectorSwapped, lane: 8, op: opFMax | vex66},
	wasm.OpF64x2Abs:         {kind: vectorFloatAbs, lane: 8},
	wasm.OpF64x2Neg:         {kind: vectorFloatNeg, lane: 8},
	wasm.OpF64x2Sqrt:        {kind: vectorUnary, lane: 8, op: opSqrt | vex66},
	wasm.OpF64x2Ceil:        {kind: vectorUnary, lane: 8, op: opRoundpd, imm: roundUp},
	wasm.OpF64x2Floor:       {kind: vectorUnary, lane: 8, op: opRoundpd, imm: roundDown},
	wasm.OpF64x2Trunc:       {kind: vectorUnary, lane: 8, op: opRoundpd, imm: roundToZero},
	wasm.OpF64x2Nearest:     {kind: vectorUnary, lane: 8, op: opRoundpd, imm: roundNearest},

	wasm.OpF32x4ConvertI32x4S:    {kind: vectorUnary, lane: 4, op: opCvtdq2ps},
	wasm.OpF32x4DemoteF64x2Zero:  {kind: vectorUnary, lane: 4, op: opFResize | vex66},
	wasm.OpF64x2ConvertLowI32x4S: {kind: vectorWiden, lane: 8, op: opCvtdq2pd},
	wasm.OpF64x2PromoteLowF32x4:  {kind: vectorWiden, lane: 8, op: opCvtps2pd},
}
