// A call of a vendor's library, which the checker holds to what the library promises and no more.
#pragma once

#include "device/launchable.hpp"

namespace warpsmith {

/// It may spread an infinity or a NaN to outputs that do not depend on it. Programs use it all the same, so
/// that must not take it out of a race.
class VendorCall : public Launchable {
 public:
  /// If it splits K and rounds each part's sum to D's type, the number of parts; otherwise 0.
  virtual int rounded_parts() const { return 0; }
};

}  // namespace warpsmith
