#pragma once
#include <vector>

#include "models/catalog.hpp"

// The networks of published comparisons.
namespace ridgebench::networks {

/// The six production networks of Jouppi et al. (ISCA 2017). Their layer counts, weights and
/// batches are published; the shapes are ours.
[[nodiscard]] std::vector<CatalogEntry> stand_ins();

// ParaDnn's families (Wang, Wei and Brooks 2019). Equal layers in a row are one node with a count.

struct FcFamily {
  Count layers = 4;  ///< Hidden ones.
  Count nodes = 512;
  Count input = 2000;
  Count output = 1000;
};

struct CnnFamily {
  bool bottleneck = false;
  Count blocks = 2;    ///< In each of the four groups.
  Count filters = 64;  ///< In the first group; each later one doubles them.
  Count image = 224;
  Count output = 1000;
};

struct RnnFamily {
  Cell cell = Cell::lstm;
  Count layers = 1;
  Count embedding = 500;
  Count length = 50;
  Count vocabulary = 1024;
};

[[nodiscard]] Graph member_of(const FcFamily& family, Count batch);
[[nodiscard]] Graph member_of(const CnnFamily& family, Count batch);
[[nodiscard]] Graph member_of(const RnnFamily& family, Count batch);

}  // namespace ridgebench::networks
