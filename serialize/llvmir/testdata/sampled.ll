define void @f.llvm.7(i1 %c, ptr %p) personality ptr null !dbg !3 {
entry:
  call void @llvm.donothing(), !dbg !DILocation(line: 19, scope: !3)
  call void @work(), !dbg !DILocation(line: 11, scope: !3)
  br i1 %c, label %inlined, label %indirect, !prof !{!"branch_weights", !"expected", i32 1, i32 2000}, !dbg !DILocation(line: 19, scope: !3)
inlined:
  call void @work(), !dbg !DILocation(line: 32, scope: !4, inlinedAt: !DILocation(line: 12, scope: !5))
  br i1 %c, label %throws, label %fails
fails:
  unreachable
indirect:
  call void %p(), !dbg !DILocation(line: 13, scope: !3)
  br i1 %c, label %unsampled, label %throws, !prof !{!"branch_weights", i32 1, i32 2}
unsampled:
  br label %throws
throws:
  invoke void @work() to label %done unwind label %pad, !dbg !DILocation(line: 14, scope: !3)
pad:
  %e = landingpad i32 cleanup
  resume i32 %e
done:
  ret void, !dbg !DILocation(line: 15, scope: !3)
}

define void @f.cold() "sample-profile-suffix-elision-policy"="selected" { ret void }
define void @f.part.1() "sample-profile-suffix-elision-policy"="none" { ret void }
define void @stale.1() !prof !{!"function_entry_count", i64 9} { ret void }

declare void @work()
declare void @llvm.donothing()

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!2}
!0 = !DIFile(filename: "f.c", directory: ".")
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !0, emissionKind: LineTablesOnly)
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !0, line: 10, type: !6, spFlags: DISPFlagDefinition, unit: !1)
!4 = distinct !DISubprogram(name: "g", file: !0, line: 30, type: !6, spFlags: DISPFlagDefinition, unit: !1)
!5 = !DILexicalBlockFile(scope: !3, file: !0, discriminator: 4)
!6 = !DISubroutineType(types: !{})
