#pragma once
#include <array>
#include <cstdint>

// The velocity-stress scheme on a staggered grid, fourth order in space and leapfrog in time, with
// dt / h folded into the materials so that every value is of order 1. For axes a and b:
//
//   v_a  += buoyancy (D_x s_ax + D_y s_ay + D_z s_az)            for all cells, and then
//   s_aa += lambda (D_x v_x + D_y v_y + D_z v_z) + 2 mu D_a v_a
//   s_ab += mu (D_b v_a + D_a v_b)
//
// Element (i, j, k) of the normal stresses lies at (i, j, k); of v_x at i - 1/2, of v_y at j + 1/2,
// of v_z at k + 1/2; a shear stress takes the shifts of both its axes. x is the fastest axis.
namespace ridgebench::elastic {

/// Also the operand numbers of an elastic Problem.
enum Field : std::uint8_t { vx, vy, vz, sxx, syy, szz, sxy, sxz, syz, buoyancy, lambda, mu };

inline constexpr int kFields = 9;
inline constexpr int kOperands = 12;
inline constexpr int kHalo = 2;
inline constexpr int kOpsPerCell = 124;  // 18 derivatives of 5, 12 for velocities, 22 for stresses.

inline constexpr double kNear = 9.0 / 8;
inline constexpr double kFar = -1.0 / 24;

/// kNear (f[i + lead] - f[i + lead - 1]) + kFar (f[i + lead + 1] - f[i + lead - 2]) along `axis`,
/// which is 0 for z, 1 for y and 2 for x. `lead` is 1 where the result lies above f's element.
struct Derivative {
  Field field;
  int axis;
  int lead;
};

/// The three terms of v_x, v_y and v_z.
inline constexpr std::array<std::array<Derivative, 3>, 3> kVelocityTerms{{
    {{{sxx, 2, 0}, {sxy, 1, 0}, {sxz, 0, 0}}},
    {{{sxy, 2, 1}, {syy, 1, 1}, {syz, 0, 0}}},
    {{{sxz, 2, 1}, {syz, 1, 0}, {szz, 0, 1}}},
}};

/// D_a v_a for s_xx, s_yy and s_zz.
inline constexpr std::array<Derivative, 3> kNormalTerms{{{vx, 2, 1}, {vy, 1, 0}, {vz, 0, 0}}};

/// The two terms of s_xy, s_xz and s_yz.
inline constexpr std::array<std::array<Derivative, 2>, 3> kShearTerms{{
    {{{vx, 1, 1}, {vy, 2, 0}}},
    {{{vx, 0, 1}, {vz, 2, 0}}},
    {{{vy, 0, 1}, {vz, 1, 1}}},
}};

}  // namespace ridgebench::elastic
