/* SPDX-License-Identifier: MIT */
#pragma once

#define ROCELAB_VERSION "0.2.0"
