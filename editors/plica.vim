" Syntax colouring for Plica. docs/install.md says where this file goes.
if exists('b:current_syntax')
  finish
endif

syntax keyword plicaStatement if else for in while break continue return assert import
syntax keyword plicaDeclaration export extern fn const let var struct type
syntax keyword plicaType bool i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64 c64 c128
syntax keyword plicaConstant true false END NEW PI INF NAN I CLAMP MIRROR WRAP

" These are keywords only before an operand, and names elsewhere.
syntax match plicaStatement /\<\(as\|by\|inout\)\>\ze\s\+[[:alnum:]_(-]/

syntax match plicaFunction /\<\h\w*\ze(/
syntax match plicaNumber /\(\<\d\+\(\.\.\@!\d*\)\?\|[[:alnum:]_.)\]]\@1<!\.\d\+\)\([eE][-+]\?\d\+\)\?/
syntax match plicaNumber /\<0[xX]\x\+\(\.\.\@!\x*\)\?\([pP][-+]\?\d\+\)\?/
syntax match plicaSpecial /\\[nt"\\]\|{}/ contained
syntax region plicaString start=/"/ skip=/\\./ end=/"\|$/ contains=plicaSpecial
syntax match plicaComment +//.*+ contains=@Spell
syntax region plicaComment start=+/\*+ end=+\*/+ contains=@Spell

highlight default link plicaStatement Statement
highlight default link plicaDeclaration Keyword
highlight default link plicaType Type
highlight default link plicaConstant Constant
highlight default link plicaFunction Function
highlight default link plicaNumber Number
highlight default link plicaSpecial SpecialChar
highlight default link plicaString String
highlight default link plicaComment Comment

let b:current_syntax = 'plica'
