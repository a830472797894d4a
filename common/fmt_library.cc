// fmt's compiled part. Its shared library would load a C++ runtime into the program, Debian has no static one, and with
// FMT_HEADER_ONLY each target would compile all this again. It serves fmt::format and fmt::print, but not fmt::join or
// fmt/chrono.h, which need more of fmt's templates.
#include <fmt/format-inl.h>

namespace fmt::detail {

template thousands_sep_result<char> thousands_sep_impl<char>(locale_ref);
template char decimal_point_impl<char>(locale_ref);
#if FMT_VERSION >= 100000 && FMT_VERSION < 110100
template void vformat_to(buffer<char>&, string_view, vformat_args<>::type, locale_ref);
#endif

}  // namespace fmt::detail
