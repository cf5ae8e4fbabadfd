// SPDX-License-Identifier: MIT
#include "tools/export/target.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

void export_check_kmax(struct export *export, const struct class_ecn *ecn, u64 buffer_bytes)
{
	if (ecn->enabled && buffer_bytes && ecn->kmax_bytes > buffer_bytes)
		export_warn(export,
			    "ecn.kmax %s is beyond the whole buffer of %s, so no queue reaches it, "
			    "and the device may refuse it; lower kmax and pmax in proportion",
			    spell_bytes(ecn->kmax_bytes).text, format_bytes(buffer_bytes).text);
}

u64 nearest(u64 value, u64 unit, u64 least, u64 most)
{
	return min_u64(max_u64((value + unit / 2) / unit, least), most);
}

int nearest_exponent(double alpha, int least, int most)
{
	return (int)fmin(fmax(round(log2(alpha)), least), most);
}

u32 nearest_percent(double share)
{
	return max_u64(lround(100 * share), 1);
}

u64 export_cable_m(struct export *export, u32 port)
{
	u64 delay_ps = export_link(export, port)->delay_ps;
	u64 metres = (delay_ps + PS_PER_CABLE_M - 1) / PS_PER_CABLE_M;

	if (delay_ps % PS_PER_CABLE_M)
		export_cannot(export, "a link delay of %s: written as a cable of %llum",
			      spell_time(delay_ps).text, metres);
	return metres;
}

u32 export_pmax_percent(struct export *export, const struct class_ecn *ecn)
{
	double exact = 100 * ecn->pmax;
	u32 percent = exact > 0 ? nearest_percent(ecn->pmax) : 0;

	if (fabs(percent - exact) > 1e-9)
		export_cannot(export, "ecn.pmax %s: written as %u%%", spell_share(ecn->pmax).text,
			      percent);
	return percent;
}

int export_alpha_exponent(struct export *export, double alpha, int least, int most)
{
	int exponent = nearest_exponent(alpha, least, most);

	if (ldexp(1, exponent) != alpha)
		export_cannot(export,
			      "alpha %s: written as %s, the nearest power of two that it has",
			      spell_number(alpha).text, spell_number(ldexp(1, exponent)).text);
	return exponent;
}

u64 export_whole(struct export *export, const char *key, u64 value, u64 unit, const char *unit_name,
		 u64 least, u64 most)
{
	u64 count = nearest(value, unit, max_u64(least, !!value), most);

	if (count * unit != value)
		export_cannot(export, "%s of %s%s: written as %llu%s", key,
			      spell_number((double)value / (double)unit).text, unit_name, count,
			      unit_name);
	return count;
}

void export_percents(struct export *export, const struct port_settings *port, u8 counted,
		     u32 percents[PRIORITIES])
{
	u32 total = 0, given = 0, heaviest = 0;
	bool exact = true;

	for (u32 i = 0; i < PRIORITIES; i++)
		total += port->classes[i].strict || !(counted & BIT(i)) ? 0
									: port->classes[i].weight;
	memset(percents, 0, PRIORITIES * sizeof(*percents));
	for (u32 i = 0; total && i < PRIORITIES; i++) {
		if (port->classes[i].strict || !(counted & BIT(i)))
			continue;
		percents[i] = max_u64(100 * port->classes[i].weight / total, 1);
		exact &= percents[i] * total == 100 * port->classes[i].weight;
		given += percents[i];
		heaviest = percents[i] > percents[heaviest] ? i : heaviest;
	}
	if (given > 100)
		percents[heaviest] -= given - 100;
	/* What rounding left goes round, one point each. */
	for (u32 i = 0; total && given < 100; i = (i + 1) % PRIORITIES)
		if (percents[i]) {
			percents[i]++;
			given++;
		}
	if (!exact)
		export_cannot(export,
			      "the exact ratios of the weights: written as whole percentages");
}
