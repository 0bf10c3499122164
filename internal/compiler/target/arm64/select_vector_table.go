package arm64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// vectorKind is a family of SIMD instructions that are selected in the same way.
type vectorKind uint8

const (
	notVector vectorKind = iota

	vectorUnary  // op x
	vectorBinary // op x, y
	vectorAdd    // or subtract
	vectorMul
	vectorShift
	vectorFloatUnary
	vectorFloatBinary
	vectorFloatMul
	vectorRound
	vectorChoose // y where x and y are as cond says, and elsewhere x
	vectorCompare
	vectorNot
	vectorLogic
	vectorBitselect

	// In these, lane is the size of the narrower lanes, and op has only upperHalf and unsignedLanes.
	vectorExtend
	vectorExtendMul
	vectorConvertLow
	vectorPromote
	vectorPairwise
	vectorDot

	vectorNarrow   // lane is that of the result
	vectorTruncate // op has only unsignedLanes
	vectorDemote

	vectorAnyTrue
	vectorAllTrue
	vectorBitmask

	vectorSplat
	vectorExtract
	vectorReplace
	vectorShuffle // or swizzle
)

// vectorRule says how to select a SIMD instruction. Its kind decides which other fields matter.
type vectorRule struct {
	kind vectorKind
	lane laneSize
	cond ir.Cond
	op   opcode
}

// vectorRules lacks what package translate spells with other instructions: accesses, and relaxed SIMD.
var vectorRules = [wasm.NumOpcodes]vectorRule{
	wasm.OpV128Not:       {kind: vectorNot, lane: 1},
	wasm.OpV128And:       {kind: vectorLogic, lane: 1, op: vAnd},
	wasm.OpV128Andnot:    {kind: vectorLogic, lane: 1, op: vBic},
	wasm.OpV128Or:        {kind: vectorLogic, lane: 1, op: vOrr},
	wasm.OpV128Xor:       {kind: vectorLogic, lane: 1, op: vEor},
	wasm.OpV128Bitselect: {kind: vectorBitselect, lane: 1},
	wasm.OpV128AnyTrue:   {kind: vectorAnyTrue, lane: 1},
	wasm.OpI8x16Shuffle:  {kind: vectorShuffle, lane: 1},
	wasm.OpI8x16Swizzle:  {kind: vectorShuffle, lane: 1},

	wasm.OpI8x16Splat:        {kind: vectorSplat, lane: 1},
	wasm.OpI8x16ExtractLaneS: {kind: vectorExtract, lane: 1, op: vSmov},
	wasm.OpI8x16ExtractLaneU: {kind: vectorExtract, lane: 1, op: vUmov},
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
	wasm.OpI8x16Shl:          {kind: vectorShift, lane: 1, op: vShl},
	wasm.OpI8x16ShrS:         {kind: vectorShift, lane: 1, op: vSshr},
	wasm.OpI8x16ShrU:         {kind: vectorShift, lane: 1, op: vSshr | unsignedLanes},
	wasm.OpI8x16Neg:          {kind: vectorUnary, lane: 1, op: vNeg},
	wasm.OpI8x16Abs:          {kind: vectorUnary, lane: 1, op: vAbs},
	wasm.OpI8x16Popcnt:       {kind: vectorUnary, lane: 1, op: vCnt},
	wasm.OpI8x16Add:          {kind: vectorAdd, lane: 1, op: vAdd},
	wasm.OpI8x16Sub:          {kind: vectorAdd, lane: 1, op: vSub},
	wasm.OpI8x16MinS:         {kind: vectorBinary, lane: 1, op: vSmin},
	wasm.OpI8x16MinU:         {kind: vectorBinary, lane: 1, op: vSmin | unsignedLanes},
	wasm.OpI8x16MaxS:         {kind: vectorBinary, lane: 1, op: vSmax},
	wasm.OpI8x16MaxU:         {kind: vectorBinary, lane: 1, op: vSmax | unsignedLanes},
	wasm.OpI8x16AddSatS:      {kind: vectorBinary, lane: 1, op: vSqadd},
	wasm.OpI8x16AddSatU:      {kind: vectorBinary, lane: 1, op: vSqadd | unsignedLanes},
	wasm.OpI8x16SubSatS:      {kind: vectorBinary, lane: 1, op: vSqsub},
	wasm.OpI8x16SubSatU:      {kind: vectorBinary, lane: 1, op: vSqsub | unsignedLanes},
	wasm.OpI8x16AvgrU:        {kind: vectorBinary, lane: 1, op: vUrhadd},
	wasm.OpI8x16NarrowI16x8S: {kind: vectorNarrow, lane: 1, op: vSqxtn},
	wasm.OpI8x16NarrowI16x8U: {kind: vectorNarrow, lane: 1, op: vSqxtun},

	wasm.OpI16x8Splat:                {kind: vectorSplat, lane: 2},
	wasm.OpI16x8ExtractLaneS:         {kind: vectorExtract, lane: 2, op: vSmov},
	wasm.OpI16x8ExtractLaneU:         {kind: vectorExtract, lane: 2, op: vUmov},
	wasm.OpI16x8ReplaceLane:          {kind: vectorReplace, lane: 2},
	wasm.OpI16x8AllTrue:              {kind: vectorAllTrue, lane: 2},
	wasm.OpI16x8Bitmask:              {kind: vectorBitmask, lane: 2},
	wasm.OpI16x8Eq:                   {kind: vectorCompare, lane: 2, cond: ir.Eq},
	wasm.OpI16x8Ne:                   {kind: vectorCompare, lane: 2, cond: ir.Ne},
	wasm.OpI16x8LtS:                  {kind: vectorCompare, lane: 2, cond: ir.LtS},
	wasm.OpI16x8GtS:                  {kind: vectorCompare, lane: 2, cond: ir.GtS},
	wasm.OpI16x8LeS:                  {kind: vectorCompare, lane: 2, cond: ir.LeS},
	wasm.OpI16x8GeS:                  {kind: vectorCompare, lane: 2, cond: ir.GeS},
	wasm.OpI16x8LtU:                  {kind: vectorCompare, lane: 2, cond: ir.LtU},
	wasm.OpI16x8GtU:                  {kind: vectorCompare, lane: 2, cond: ir.GtU},
	wasm.OpI16x8LeU:                  {kind: vectorCompare, lane: 2, cond: ir.LeU},
	wasm.OpI16x8GeU:                  {kind: vectorCompare, lane: 2, cond: ir.GeU},
	wasm.OpI16x8Shl:                  {kind: vectorShift, lane: 2, op: vShl},
	wasm.OpI16x8ShrS:                 {kind: vectorShift, lane: 2, op: vSshr},
	wasm.OpI16x8ShrU:                 {kind: vectorShift, lane: 2, op: vSshr | unsignedLanes},
	wasm.OpI16x8Neg:                  {kind: vectorUnary, lane: 2, op: vNeg},
	wasm.OpI16x8Abs:                  {kind: vectorUnary, lane: 2, op: vAbs},
	wasm.OpI16x8Add:                  {kind: vectorAdd, lane: 2, op: vAdd},
	wasm.OpI16x8Sub:                  {kind: vectorAdd, lane: 2, op: vSub},
	wasm.OpI16x8Mul:                  {kind: vectorMul, lane: 2},
	wasm.OpI16x8MinS:                 {kind: vectorBinary, lane: 2, op: vSmin},
	wasm.OpI16x8MinU:                 {kind: vectorBinary, lane: 2, op: vSmin | unsignedLanes},
	wasm.OpI16x8MaxS:                 {kind: vectorBinary, lane: 2, op: vSmax},
	wasm.OpI16x8MaxU:                 {kind: vectorBinary, lane: 2, op: vSmax | unsignedLanes},
	wasm.OpI16x8AddSatS:              {kind: vectorBinary, lane: 2, op: vSqadd},
	wasm.OpI16x8AddSatU:              {kind: vectorBinary, lane: 2, op: vSqadd | unsignedLanes},
	wasm.OpI16x8SubSatS:              {kind: vectorBinary, lane: 2, op: vSqsub},
	wasm.OpI16x8SubSatU:              {kind: vectorBinary, lane: 2, op: vSqsub | unsignedLanes},
	wasm.OpI16x8AvgrU:                {kind: vectorBinary, lane: 2, op: vUrhadd},
	wasm.OpI16x8NarrowI32x4S:         {kind: vectorNarrow, lane: 2, op: vSqxtn},
	wasm.OpI16x8NarrowI32x4U:         {kind: vectorNarrow, lane: 2, op: vSqxtun},
	wasm.OpI16x8Q15mulrSatS:          {kind: vectorBinary, lane: 2, op: vSqrdmulh},
	wasm.OpI16x8ExtaddPairwiseI8x16S: {kind: vectorPairwise, lane: 1},
	wasm.OpI16x8ExtaddPairwiseI8x16U: {kind: vectorPairwise, lane: 1, op: unsignedLanes},
	wasm.OpI16x8ExtendLowI8x16S:      {kind: vectorExtend, lane: 1},
	wasm.OpI16x8ExtendLowI8x16U:      {kind: vectorExtend, lane: 1, op: unsignedLanes},
	wasm.OpI16x8ExtendHighI8x16S:     {kind: vectorExtend, lane: 1, op: upperHalf},
	wasm.OpI16x8ExtendHighI8x16U:     {kind: vectorExtend, lane: 1, op: upperHalf | unsignedLanes},
	wasm.OpI16x8ExtmulLowI8x16S:      {kind: vectorExtendMul, lane: 1},
	wasm.OpI16x8ExtmulLowI8x16U:      {kind: vectorExtendMul, lane: 1, op: unsignedLanes},
	wasm.OpI16x8ExtmulHighI8x16S:     {kind: vectorExtendMul, lane: 1, op: upperHalf},
	wasm.OpI16x8ExtmulHighI8x16U:     {kind: vectorExtendMul, lane: 1, op: upperHalf | unsignedLanes},

	wasm.OpI32x4Splat:                {kind: vectorSplat, lane: 4},
	wasm.OpI32x4ExtractLane:          {kind: vectorExtract, lane: 4, op: vUmov},
	wasm.OpI32x4ReplaceLane:          {kind: vectorReplace, lane: 4},
	wasm.OpI32x4AllTrue:              {kind: vectorAllTrue, lane: 4},
	wasm.OpI32x4Bitmask:              {kind: vectorBitmask, lane: 4},
	wasm.OpI32x4Eq:                   {kind: vectorCompare, lane: 4, cond: ir.Eq},
	wasm.OpI32x4Ne:                   {kind: vectorCompare, lane: 4, cond: ir.Ne},
	wasm.OpI32x4LtS:                  {kind: vectorCompare, lane: 4, cond: ir.LtS},
	wasm.OpI32x4GtS:                  {kind: vectorCompare, lane: 4, cond: ir.GtS},
	wasm.OpI32x4LeS:                  {kind: vectorCompare, lane: 4, cond: ir.LeS},
	wasm.OpI32x4GeS:                  {kind: vectorCompare, lane: 4, cond: ir.GeS},
	wasm.OpI32x4LtU:                  {kind: vectorCompare, lane: 4, cond: ir.LtU},
	wasm.OpI32x4GtU:                  {kind: vectorCompare, lane: 4, cond: ir.GtU},
	wasm.OpI32x4LeU:                  {kind: vectorCompare, lane: 4, cond: ir.LeU},
	wasm.OpI32x4GeU:                  {kind: vectorCompare, lane: 4, cond: ir.GeU},
	wasm.OpI32x4Shl:                  {kind: vectorShift, lane: 4, op: vShl},
	wasm.OpI32x4ShrS:                 {kind: vectorShift, lane: 4, op: vSshr},
	wasm.OpI32x4ShrU:                 {kind: vectorShift, lane: 4, op: vSshr | unsignedLanes},
	wasm.OpI32x4Neg:                  {kind: vectorUnary, lane: 4, op: vNeg},
	wasm.OpI32x4Abs:                  {kind: vectorUnary, lane: 4, op: vAbs},
	wasm.OpI32x4Add:                  {kind: vectorAdd, lane: 4, op: vAdd},
	wasm.OpI32x4Sub:                  {kind: vectorAdd, lane: 4, op: vSub},
	wasm.OpI32x4Mul:                  {kind: vectorMul, lane: 4},
	wasm.OpI32x4MinS:                 {kind: vectorBinary, lane: 4, op: vSmin},
	wasm.OpI32x4MinU:                 {kind: vectorBinary, lane: 4, op: vSmin | unsignedLanes},
	wasm.OpI32x4MaxS:                 {kind: vectorBinary, lane: 4, op: vSmax},
	wasm.OpI32x4MaxU:                 {kind: vectorBinary, lane: 4, op: vSmax | unsignedLanes},
	wasm.OpI32x4DotI16x8S:            {kind: vectorDot, lane: 2},
	wasm.OpI32x4ExtaddPairwiseI16x8S: {kind: vectorPairwise, lane: 2},
	wasm.OpI32x4ExtaddPairwiseI16x8U: {kind: vectorPairwise, lane: 2, op: unsignedLanes},
	wasm.OpI32x4ExtendLowI16x8S:      {kind: vectorExtend, lane: 2},
	wasm.OpI32x4ExtendLowI16x8U:      {kind: vectorExtend, lane: 2, op: unsignedLanes},
	wasm.OpI32x4ExtendHighI16x8S:     {kind: vectorExtend, lane: 2, op: upperHalf},
	wasm.OpI32x4ExtendHighI16x8U:     {kind: vectorExtend, lane: 2, op: upperHalf | unsignedLanes},
	wasm.OpI32x4ExtmulLowI16x8S:      {kind: vectorExtendMul, lane: 2},
	wasm.OpI32x4ExtmulLowI16x8U:      {kind: vectorExtendMul, lane: 2, op: unsignedLanes},
	wasm.OpI32x4ExtmulHighI16x8S:     {kind: vectorExtendMul, lane: 2, op: upperHalf},
	wasm.OpI32x4ExtmulHighI16x8U:     {kind: vectorExtendMul, lane: 2, op: upperHalf | unsignedLanes},

	wasm.OpI64x2Splat:            {kind: vectorSplat, lane: 8},
	wasm.OpI64x2ExtractLane:      {kind: vectorExtract, lane: 8, op: vUmov | wholeVector},
	wasm.OpI64x2ReplaceLane:      {kind: vectorReplace, lane: 8},
	wasm.OpI64x2AllTrue:          {kind: vectorAllTrue, lane: 8},
	wasm.OpI64x2Bitmask:          {kind: vectorBitmask, lane: 8},
	wasm.OpI64x2Eq:               {kind: vectorCompare, lane: 8, cond: ir.Eq},
	wasm.OpI64x2Ne:               {kind: vectorCompare, lane: 8, cond: ir.Ne},
	wasm.OpI64x2LtS:              {kind: vectorCompare, lane: 8, cond: ir.LtS},
	wasm.OpI64x2GtS:              {kind: vectorCompare, lane: 8, cond: ir.GtS},
	wasm.OpI64x2LeS:              {kind: vectorCompare, lane: 8, cond: ir.LeS},
	wasm.OpI64x2GeS:              {kind: vectorCompare, lane: 8, cond: ir.GeS},
	wasm.OpI64x2Shl:              {kind: vectorShift, lane: 8, op: vShl},
	wasm.OpI64x2ShrS:             {kind: vectorShift, lane: 8, op: vSshr},
	wasm.OpI64x2ShrU:             {kind: vectorShift, lane: 8, op: vSshr | unsignedLanes},
	wasm.OpI64x2Neg:              {kind: vectorUnary, lane: 8, op: vNeg},
	wasm.OpI64x2Abs:              {kind: vectorUnary, lane: 8, op: vAbs},
	wasm.OpI64x2Add:              {kind: vectorAdd, lane: 8, op: vAdd},
	wasm.OpI64x2Sub:              {kind: vectorAdd, lane: 8, op: vSub},
	wasm.OpI64x2Mul:              {kind: vectorMul, lane: 8},
	wasm.OpI64x2ExtendLowI32x4S:  {kind: vectorExtend, lane: 4},
	wasm.OpI64x2ExtendLowI32x4U:  {kind: vectorExtend, lane: 4, op: unsignedLanes},
	wasm.OpI64x2ExtendHighI32x4S: {kind: vectorExtend, lane: 4, op: upperHalf},
	wasm.OpI64x2ExtendHighI32x4U: {kind: vectorExtend, lane: 4, op: upperHalf | unsignedLanes},
	wasm.OpI64x2ExtmulLowI32x4S:  {kind: vectorExtendMul, lane: 4},
	wasm.OpI64x2ExtmulLowI32x4U:  {kind: vectorExtendMul, lane: 4, op: unsignedLanes},
	wasm.OpI64x2ExtmulHighI32x4S: {kind: vectorExtendMul, lane: 4, op: upperHalf},
	wasm.OpI64x2ExtmulHighI32x4U: {kind: vectorExtendMul, lane: 4, op: upperHalf | unsignedLanes},

	wasm.OpF32x4Splat:       {kind: vectorSplat, lane: 4},
	wasm.OpF32x4ExtractLane: {kind: vectorExtract, lane: 4, op: vDupScalar},
	wasm.OpF32x4ReplaceLane: {kind: vectorReplace, lane: 4},
	wasm.OpF32x4Eq:          {kind: vectorCompare, lane: 4, cond: ir.FEq},
	wasm.OpF32x4Ne:          {kind: vectorCompare, lane: 4, cond: ir.FNe},
	wasm.OpF32x4Lt:          {kind: vectorCompare, lane: 4, cond: ir.FLt},
	wasm.OpF32x4Gt:          {kind: vectorCompare, lane: 4, cond: ir.FGt},
	wasm.OpF32x4Le:          {kind: vectorCompare, lane: 4, cond: ir.FLe},
	wasm.OpF32x4Ge:          {kind: vectorCompare, lane: 4, cond: ir.FGe},
	wasm.OpF32x4Add:         {kind: vectorFloatBinary, lane: 4, op: vFadd},
	wasm.OpF32x4Sub:         {kind: vectorFloatBinary, lane: 4, op: vFsub},
	wasm.OpF32x4Div:         {kind: vectorFloatBinary, lane: 4, op: vFdiv},
	wasm.OpF32x4Min:         {kind: vectorFloatBinary, lane: 4, op: vFmin},
	wasm.OpF32x4Max:         {kind: vectorFloatBinary, lane: 4, op: vFmax},
	wasm.OpF32x4Mul:         {kind: vectorFloatMul, lane: 4},
	wasm.OpF32x4Pmin:        {kind: vectorChoose, lane: 4, cond: ir.FGt},
	wasm.OpF32x4Pmax:        {kind: vectorChoose, lane: 4, cond: ir.FLt},
	wasm.OpF32x4Abs:         {kind: vectorFloatUnary, lane: 4, op: vFabs},
	wasm.OpF32x4Neg:         {kind: vectorFloatUnary, lane: 4, op: vFneg},
	wasm.OpF32x4Sqrt:        {kind: vectorFloatUnary, lane: 4, op: vFsqrt},
	wasm.OpF32x4Ceil:        {kind: vectorRound, lane: 4, op: vFrintp},
	wasm.OpF32x4Floor:       {kind: vectorRound, lane: 4, op: vFrintm},
	wasm.OpF32x4Trunc:       {kind: vectorRound, lane: 4, op: vFrintz},
	wasm.OpF32x4Nearest:     {kind: vectorRound, lane: 4, op: vFrintn},

	wasm.OpF64x2Splat:       {kind: vectorSplat, lane: 8},
	wasm.OpF64x2ExtractLane: {kind: vectorExtract, lane: 8, op: vDupScalar},
	wasm.OpF64x2ReplaceLane: {kind: vectorReplace, lane: 8},
	wasm.OpF64x2Eq:          {kind: vectorCompare, lane: 8, cond: ir.FEq},
	wasm.OpF64x2Ne:          {kind: vectorCompare, lane: 8, cond: ir.FNe},
	wasm.OpF64x2Lt:          {kind: vectorCompare, lane: 8, cond: ir.FLt},
	wasm.OpF64x2Gt:          {kind: vectorCompare, lane: 8, cond: ir.FGt},
	wasm.OpF64x2Le:          {kind: vectorCompare, lane: 8, cond: ir.FLe},
	wasm.OpF64x2Ge:          {kind: vectorCompare, lane: 8, cond: ir.FGe},
	wasm.OpF64x2Add:         {kind: vectorFloatBinary, lane: 8, op: vFadd},
	wasm.OpF64x2Sub:         {kind: vectorFloatBinary, lane: 8, op: vFsub},
	wasm.OpF64x2Div:         {kind: vectorFloatBinary, lane: 8, op: vFdiv},
	wasm.OpF64x2Min:         {kind: vectorFloatBinary, lane: 8, op: vFmin},
	wasm.OpF64x2Max:         {kind: vectorFloatBinary, lane: 8, op: vFmax},
	wasm.OpF64x2Mul:         {kind: vectorFloatMul, lane: 8},
	wasm.OpF64x2Pmin:        {kind: vectorChoose, lane: 8, cond: ir.FGt},
	wasm.OpF64x2Pmax:        {kind: vectorChoose, lane: 8, cond: ir.FLt},
	wasm.OpF64x2Abs:         {kind: vectorFloatUnary, lane: 8, op: vFabs},
	wasm.OpF64x2Neg:         {kind: vectorFloatUnary, lane: 8, op: vFneg},
	wasm.OpF64x2Sqrt:        {kind: vectorFloatUnary, lane: 8, op: vFsqrt},
	wasm.OpF64x2Ceil:        {kind: vectorRound, lane: 8, op: vFrintp},
	wasm.OpF64x2Floor:       {kind: vectorRound, lane: 8, op: vFrintm},
	wasm.OpF64x2Trunc:       {kind: vectorRound, lane: 8, op: vFrintz},
	wasm.OpF64x2Nearest:     {kind: vectorRound, lane: 8, op: vFrintn},

	wasm.OpF32x4ConvertI32x4S:      {kind: vectorFloatUnary, lane: 4, op: vScvtf},
	wasm.OpF32x4ConvertI32x4U:      {kind: vectorFloatUnary, lane: 4, op: vScvtf | unsignedLanes},
	wasm.OpF64x2ConvertLowI32x4S:   {kind: vectorConvertLow, lane: 4},
	wasm.OpF64x2ConvertLowI32x4U:   {kind: vectorConvertLow, lane: 4, op: unsignedLanes},
	wasm.OpI32x4TruncSatF32x4S:     {kind: vectorTruncate, lane: 4},
	wasm.OpI32x4TruncSatF32x4U:     {kind: vectorTruncate, lane: 4, op: unsignedLanes},
	wasm.OpI32x4TruncSatF64x2SZero: {kind: vectorTruncate, lane: 8},
	wasm.OpI32x4TruncSatF64x2UZero: {kind: vectorTruncate, lane: 8, op: unsignedLanes},
	wasm.OpF64x2PromoteLowF32x4:    {kind: vectorPromote, lane: 4},
	wasm.OpF32x4DemoteF64x2Zero:    {kind: vectorDemote, lane: 8},
}
