// SPDX-License-Identifier: MIT
#include "model/step/account.h"

#include "base/memory.h"

/* Its place, or `count`. */
static u32 first_in_use(const u32 *uses, u32 count)
{
	u32 i = 0;

	while (i < count && !uses[i])
		i++;
	return i;
}

static void keep_spell(struct account *account, struct spell spell)
{
	struct spell *last =
		account->spell_count ? &account->spells[account->spell_count - 1] : NULL;

	if (last && last->state == spell.state && last->overlapped == spell.overlapped)
		last->end_ps = spell.end_ps;
	else
		*ARRAY_APPEND(account->spells, account->spell_count) = spell;
}

void account_settle(struct account *account, u64 now_ps)
{
	if (now_ps <= account->since_ps)
		return;

	u32 work = first_in_use(account->working, WORKS);
	u32 kind = first_in_use(account->waiting, PARALLELISMS);

	if (kind == PARALLELISMS)
		kind = first_in_use(account->sending, PARALLELISMS);

	struct spell spell = { account->since_ps, now_ps,
			       work < WORKS ? work : STATE_EXPOSED + kind,
			       work < WORKS && kind < PARALLELISMS };

	account->since_ps = now_ps;
	if (spell.state == STATES)
		return;
	account->spent_ps[spell.state] += spell.end_ps - spell.start_ps;
	if (account->keeps_spells)
		keep_spell(account, spell);
}

void account_note(struct account *account, const struct op *op, int change, u64 now_ps)
{
	account_settle(account, now_ps);
	if (op->kind == OP_COMPUTE)
		account->working[op->work] += change;
	else if (op->kind == OP_SEND)
		account->sending[op->parallelism] += change;
	else
		account->waiting[op->parallelism] += change;
}
