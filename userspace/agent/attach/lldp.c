// SPDX-License-Identifier: MIT
#include "agent/attach/lldp.h"

#include <string.h>

#include "lab/topology/address.h"
#include "linux/routers/wire.h"

#define TLV_HEADER_BYTES 2
#define TLV_LENGTH_BITS 9
#define OUI_BYTES 3
#define ETS_BYTES 21
#define PFC_BYTES 2
#define APPLICATION_BYTES 3
#define WILLING 0x80

enum tlv_type {
	TLV_END,
	TLV_CHASSIS,
	TLV_PORT,
	TLV_LIFETIME,
	TLV_SYSTEM_NAME = 5,
	TLV_ORGANISATION = 127,
};

enum id_subtype {
	PORT_ID_MAC = 3,
	CHASSIS_ID_MAC = 4,
	PORT_ID_INTERFACE = 5,
};

enum ieee_subtype {
	IEEE_ETS = 9,
	IEEE_ETS_RECOMMENDATION,
	IEEE_PFC,
	IEEE_APPLICATIONS,
};

static const u8 ieee_802_1[OUI_BYTES] = { 0x00, 0x80, 0xc2 };

/* Each of these gives the end of what it wrote. A TLV's value is `head` and then `body`. */
static u8 *put_tlv(u8 *at, enum tlv_type type, const u8 *head, u32 head_bytes, const void *body,
		   u32 body_bytes)
{
	write16(at, type << TLV_LENGTH_BITS | (head_bytes + body_bytes));
	return mempcpy(mempcpy(at + TLV_HEADER_BYTES, head, head_bytes), body, body_bytes);
}

static u8 *put_ieee(u8 *at, enum ieee_subtype subtype, const u8 *body, u32 bytes)
{
	u8 head[OUI_BYTES + 1] = { [OUI_BYTES] = subtype };

	memcpy(head, ieee_802_1, OUI_BYTES);
	return put_tlv(at, TLV_ORGANISATION, head, sizeof(head), body, bytes);
}

/* Its first byte is 0: not willing, and eight classes. */
static u8 *put_ets(u8 *at, enum ieee_subtype subtype, const struct ets *ets)
{
	u8 body[ETS_BYTES] = { 0 };

	for (u32 i = 0; i < PRIORITIES; i++)
		body[1 + i / 2] |= ets->class_of[i] << (i % 2 ? 0 : 4);
	memcpy(mempcpy(body + 1 + PRIORITIES / 2, ets->percent, PRIORITIES), ets->algorithm,
	       PRIORITIES);
	return put_ieee(at, subtype, body, sizeof(body));
}

static u8 *put_applications(u8 *at, const struct dcbx *dcbx)
{
	u8 body[1 + MAX_APPLICATIONS * APPLICATION_BYTES] = { 0 }, *entry = body + 1;

	for (u32 i = 0; i < dcbx->application_count; i++, entry += APPLICATION_BYTES) {
		entry[0] = dcbx->applications[i].priority << 5 | dcbx->applications[i].selector;
		write16(entry + 1, dcbx->applications[i].protocol);
	}
	return put_ieee(at, IEEE_APPLICATIONS, body, entry - body);
}

u32 lldp_encode(const struct lldp *lldp, const u8 *chassis_mac, u8 bytes[LLDP_MAX_BYTES])
{
	const struct dcbx *dcbx = &lldp->dcbx;
	u8 lifetime[2], *at = bytes;

	write16(lifetime, lldp->lifetime_s);
	at = put_tlv(at, TLV_CHASSIS, &(u8){ CHASSIS_ID_MAC }, 1, chassis_mac, MAC_BYTES);
	at = put_tlv(at, TLV_PORT, &(u8){ PORT_ID_INTERFACE }, 1, lldp->port, strlen(lldp->port));
	at = put_tlv(at, TLV_LIFETIME, lifetime, sizeof(lifetime), "", 0);
	at = put_tlv(at, TLV_SYSTEM_NAME, lifetime, 0, lldp->system, strlen(lldp->system));
	at = put_ets(at, IEEE_ETS, &dcbx->ets);
	at = put_ets(at, IEEE_ETS_RECOMMENDATION, &dcbx->ets);
	at = put_ieee(at, IEEE_PFC, (const u8[]){ PRIORITIES, dcbx->pfc_priorities }, PFC_BYTES);
	at = put_applications(at, dcbx);
	write16(at, TLV_END);
	return at + TLV_HEADER_BYTES - bytes;
}

static void read_text(char text[LLDP_NAME_BYTES], const u8 *value, u32 bytes)
{
	memset(text, 0, LLDP_NAME_BYTES);
	for (u32 i = 0; i < min_u64(bytes, LLDP_NAME_BYTES - 1); i++)
		text[i] = (char)(value[i] >= ' ' && value[i] <= '~' ? value[i] : '?');
}

static bool read_id(char text[LLDP_NAME_BYTES], const u8 *value, u32 bytes, u8 mac_subtype)
{
	if (bytes < 2)
		return false;
	if (value[0] == mac_subtype && bytes == 1 + MAC_BYTES)
		snprintf(text, LLDP_NAME_BYTES, "%s", address_format_mac(value + 1).text);
	else
		read_text(text, value + 1, bytes - 1);
	return true;
}

static void read_ets(struct dcbx *dcbx, const u8 *body)
{
	const u8 *percent = body + 1 + PRIORITIES / 2;

	dcbx->has_ets = true;
	dcbx->ets_willing = body[0] & WILLING;
	for (u32 i = 0; i < PRIORITIES; i++)
		dcbx->ets.class_of[i] = body[1 + i / 2] >> (i % 2 ? 0 : 4) & 0x0f;
	memcpy(dcbx->ets.percent, percent, PRIORITIES);
	memcpy(dcbx->ets.algorithm, percent + PRIORITIES, PRIORITIES);
}

static void read_applications(struct dcbx *dcbx, const u8 *body, u32 bytes)
{
	dcbx->has_applications = true;
	for (u32 at = 1;
	     at + APPLICATION_BYTES <= bytes && dcbx->application_count < MAX_APPLICATIONS;
	     at += APPLICATION_BYTES)
		dcbx->applications[dcbx->application_count++] =
			(struct application){ body[at] >> 5, body[at] & 7, read16(body + at + 1) };
}

/* A TLV that is unknown or too short is passed over, as 802.1AB says of optional ones. */
static void read_organisation(struct dcbx *dcbx, const u8 *value, u32 bytes)
{
	const u8 *body;

	if (bytes <= OUI_BYTES || memcmp(value, ieee_802_1, OUI_BYTES) != 0)
		return;
	body = value + OUI_BYTES + 1;
	bytes -= OUI_BYTES + 1;
	if (value[OUI_BYTES] == IEEE_ETS && bytes >= ETS_BYTES) {
		read_ets(dcbx, body);
	} else if (value[OUI_BYTES] == IEEE_PFC && bytes >= PFC_BYTES) {
		dcbx->has_pfc = true;
		dcbx->pfc_willing = body[0] & WILLING;
		dcbx->pfc_priorities = body[1];
	} else if (value[OUI_BYTES] == IEEE_APPLICATIONS) {
		read_applications(dcbx, body, bytes);
	}
}

static bool read_tlv(struct lldp *lldp, u32 type, const u8 *value, u32 bytes)
{
	switch (type) {
	case TLV_CHASSIS:
		return read_id(lldp->chassis, value, bytes, CHASSIS_ID_MAC);
	case TLV_PORT:
		return read_id(lldp->port, value, bytes, PORT_ID_MAC);
	case TLV_LIFETIME:
		lldp->lifetime_s = bytes < 2 ? 0 : read16(value);
		return bytes >= 2;
	case TLV_SYSTEM_NAME:
		read_text(lldp->system, value, bytes);
		return true;
	case TLV_ORGANISATION:
		read_organisation(&lldp->dcbx, value, bytes);
		return true;
	default:
		return true;
	}
}

bool lldp_decode(const u8 *bytes, u32 length, struct lldp *lldp)
{
	u32 count = 0;

	*lldp = (struct lldp){ 0 };
	for (u32 at = 0; at + TLV_HEADER_BYTES <= length;) {
		u32 type = read16(bytes + at) >> TLV_LENGTH_BITS;
		u32 value_bytes = read16(bytes + at) % BIT(TLV_LENGTH_BITS);

		if (type == TLV_END)
			break;
		at += TLV_HEADER_BYTES;
		/* It must open with the chassis, the port and the lifetime, in that order. */
		if ((++count <= TLV_LIFETIME && type != count) || at + value_bytes > length ||
		    !read_tlv(lldp, type, bytes + at, value_bytes))
			return false;
		at += value_bytes;
	}
	return count >= TLV_LIFETIME;
}
