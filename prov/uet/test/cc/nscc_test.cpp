#include "cc/nscc.hpp"
