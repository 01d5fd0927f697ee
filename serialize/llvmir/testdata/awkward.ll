; Valid IR that LLVM's printer would never write. define void @decoy() !prof !99 {
source_filename = "a\"
target datalayout = "e"
module asm "br label %x"
%pair = type { i32, i32 }
$"shared code" = comdat any
$plain = comdat any
@text = constant [3 x i8] c";}!", !prof !{i32 1}
@same = alias void (), ptr @"shared code"

declare i32 @value(...) #1
declare void @fail() #1 noreturn
declare i32 @personality(...)

define void @"shared code"() comdat { ret void }

define { i32, i32 } @numbers(i1, %pair, ptr byval(%pair) %7, i32 %named, ...)
    "own"="yes" "both"="own" #0 section "cold" prefix { i32 } { i32 1 } !prof !0 {
  call i32 (...) @value(i32 1) call void @"shared\20code"()
  atomicrmw volatile add ptr %7, i32 1 monotonic
  store ptr getelementptr inbounds (i8, ptr @text, i64 1), ptr %7
  icmp eq i32 %named, add nsw (i32 1, i32 ptrtoint (ptr @text to i32))
  select i1 %0, i32 1, i32 2, !pr\6Ff !{!"branch_weights", i32 1, i32 2}
  br i1 %0, label %13, label %20
  tail call void %7() call void asm "ret", ""() call void null()
  br label %"20"
20: ret { i32, i32 } zeroinitializer
"20": switch i32 %named, label %ret [ i32 1, label %20 /* i32 2, label %20 */ i32 3, label %"\72et" ]
    , !prof ! 1, !profile !{}
ret: indirectbr ptr blockaddress(@numbers, %20), [label %20]
  uselistorder label %ret, { 1, 0 }
}

define void @pads() personality ptr @personality {
entry:
  invoke i32 (...) @value() [ "tag"(label %done) ] to label %1 unwind label %dispatch
  callbr void asm "", "!i"() to label %done [label %fatal]
dispatch:
  %s = catchswitch within none [label %first, label %second] unwind label %cleanup
first:
  catchpad within %s [i32 1] catchret from %2 to label %done
second:
  %p = catchpad within %s [] unreachable
cleanup:
  %c = cleanuppad within none [] cleanupret from %c unwind to caller
fatal:
  call void @fail() unreachable
done:
  ret void
}

define void @inlined(ptr %p) !dbg !12 {
    #dbg_label(!DILabel(scope: !12, name: "top", file: !11, line: 1), !DILocation(scope: !12))
  call void %p(), !dbg !13
  ret void, !dbg !DILocation(scope: !12, line: 8, inlinedAt: null)
}

attributes #0 = { nounwind "use-sample-profile" "both"="group" }
attributes #1 = { memory(argmem: read) }

!llvm.dbg.cu = !{!10}
!llvm.module.flags = !{!4000000000}
!4000000000 = !{i32 2, !"Debug Info Version", i32 3}
!0 = !{!"function_entry_count", i64 5}
! 1 = distinct ! {!"branch_weights", i32 1, i32 2, i32 3}
!10 = distinct !DICompileUnit(language: DW_LANG_C99, file: !11, emissionKind: FullDebug)
!11 = !DIFile(filename: "a.c", directory: ")")
!12 = distinct !DISubprogram(name: "inlined", line: 10, scopeLine: 11, file: !11, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !10)
!13 = !DILocation(line: 23, column: 7, scope: !14, inlinedAt: !17)
!14 = !DILexicalBlockFile(scope: !15, file: !11, discriminator: 322)
!15 = distinct !DILexicalBlock(scope: !16, file: !11, line: 22)
!16 = distinct !DISubprogram(name: "g", linkageName: "_Z1gv", scope: !11, file: !11, line: 20, spFlags: DISPFlagDefinition, unit: !10)
!17 = distinct !DILocation(line: 12, scope: !18)
!18 = distinct !DILexicalBlock(scope: !DILexicalBlockFile(scope: !12, file: !11, discriminator: 2), file: !11)
